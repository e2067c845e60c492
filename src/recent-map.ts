/** A map that keeps at least its latest `size` entries, and at most twice as many. */
export class RecentMap<Value> {
  readonly #size: number;
  #newer = new Map<string | undefined, Value>();
  #older = new Map<string | undefined, Value>();

  constructor(size: number) {
    this.#size = size;
  }

  get(key: string | undefined): Value | undefined {
    return this.#newer.get(key) ?? this.#older.get(key);
  }

  /** The value of this key, which is made if it is new or forgotten. Either way it becomes the latest. */
  obtain(key: string, make: () => Value): Value {
    const value = this.get(key) ?? make();
    this.set(key, value);
    return value;
  }

  set(key: string, value: Value): void {
    if (this.#newer.size >= this.#size) [this.#older, this.#newer] = [this.#newer, new Map()];
    this.#newer.set(key, value);
  }
}
