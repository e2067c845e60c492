const STAR = 42;

/** Blots held keys out of an answer that quotes them, as many do in a 401. The answer keeps its length. */
export class KeyMask {
  readonly #keys: string[];
  /** The end of the last chunk, if a key could begin with it. */
  #waiting: Buffer | undefined;

  constructor(keys: string[]) {
    this.#keys = keys;
  }

  text(text: string): string {
    return this.#keys.reduce((masked, key) => masked.replaceAll(key, '*'.repeat(key.length)), text);
  }

  /** What may be passed on, now that this chunk has come. */
  next(chunk: Buffer): Buffer {
    const bytes = this.#waiting ? Buffer.concat([this.#waiting, chunk]) : chunk;
    let safe = bytes.length;
    for (const key of this.#keys) {
      for (let at = bytes.indexOf(key); at >= 0; at = bytes.indexOf(key, at))
        bytes.fill(STAR, at, (at += key.length));
      safe = Math.min(safe, startOfPart(bytes, key));
    }
    this.#waiting = safe < bytes.length ? bytes.subarray(safe) : undefined;
    return bytes.subarray(0, safe);
  }

  /** What is left when the answer ends. */
  rest(): Buffer | undefined {
    return this.#waiting;
  }
}

/** From where the bytes end with the beginning of a key, or else their length. */
function startOfPart(bytes: Buffer, key: string): number {
  const first = key.charCodeAt(0);
  const from = Math.max(0, bytes.length - key.length + 1);
  for (let at = bytes.indexOf(first, from); at >= 0; at = bytes.indexOf(first, at + 1))
    if (key.startsWith(bytes.toString('latin1', at))) return at;
  return bytes.length;
}
