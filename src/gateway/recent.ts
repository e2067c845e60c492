/** Remembers the values that were used last, and at most so many. */
export class Recent<Value> {
  readonly #limit: number;
  #newer = new Map<string, Value>();
  #older = new Map<string, Value>();

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** The value of this name, which is made if it is new or forgotten. */
  get(name: string, make: () => Value): Value {
    const value = this.#newer.get(name) ?? this.#older.get(name) ?? make();
    if (this.#newer.size >= this.#limit / 2) [this.#older, this.#newer] = [this.#newer, new Map()];
    this.#newer.set(name, value);
    return value;
  }
}
