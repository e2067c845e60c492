import { closeSync, constants, ftruncateSync, openSync, readSync, rmSync, writeSync } from 'node:fs';

// The layout of `struct page` in clock.c, in words of 64 bits.
const WAITS = 256;
const MAX_SKIPS = 32_768;
const HOLDS = 2;
const WAS_NOTICED = 3;
const DEADLINES = 4;
const LOG = DEADLINES + WAITS;
const WORD_BYTES = 8;
const NS_PER_MS = 1e6;

/** The file through which a run's processes say what they wait for, and learn how much time was skipped. */
export class Page {
  readonly path: string;
  readonly #file: number;
  #skips = 0;

  constructor(path: string) {
    this.path = path;
    this.#file = openSync(path, 'w+');
    ftruncateSync(this.#file, (LOG + 2 * MAX_SKIPS) * WORD_BYTES);
  }

  /** When each wait ends, in milliseconds on the pods' monotonic clock. Nothing, if time may not skip now. */
  deadlines(): number[] | undefined {
    const words = this.#read();
    if (words[HOLDS] !== 0n || this.#skips === MAX_SKIPS) return undefined;
    return Array.from(words.subarray(DEADLINES).filter(Boolean), (ns) => Number(ns) / NS_PER_MS);
  }

  /** Whether, after a skip, a process may have read a clock that did not move. */
  get wasNoticed(): boolean {
    return this.#read()[WAS_NOTICED] !== 0n;
  }

  /**
   * Moves the pods' clocks on, and wakes each thread that waits for them. No thread may be running.
   * @param idleSince The real time since which no file has been written.
   */
  skipTo(skippedMs: number, idleSince: number): void {
    const [skipped = 0n, at = 0n] = [skippedMs, idleSince].map((ms) => BigInt(ms) * BigInt(NS_PER_MS));
    this.#write(LOG + 2 * this.#skips, at, skipped);
    this.#write(0, skipped, BigInt(++this.#skips));
    try {
      closeSync(openSync(`${this.path}.wake`, constants.O_WRONLY | constants.O_NONBLOCK));
    } catch {
      // No thread is listening.
    }
  }

  remove(): void {
    closeSync(this.#file);
    for (const path of [this.path, `${this.path}.wake`]) rmSync(path, { force: true });
  }

  #read(): BigInt64Array {
    const words = new BigInt64Array(LOG);
    readSync(this.#file, words, 0, words.byteLength, 0);
    return words;
  }

  #write(word: number, ...values: bigint[]): void {
    const words = BigInt64Array.from(values);
    writeSync(this.#file, words, 0, words.byteLength, word * WORD_BYTES);
  }
}
