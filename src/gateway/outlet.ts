import type { ServerResponse } from 'node:http';
import type { Writable } from 'node:stream';

const MAX_HELD_BYTES = 2 ** 20;

/** What an answer is read from. */
export interface Source {
  pause(): unknown;
  resume(): unknown;
}

/**
 * The way out for one answer. The part that tells how a call ended is held until the guard has dealt with that: an agent
 * which hears of a failure may try again at once, through another gateway, and must not meet its own claim there.
 */
export class Outlet {
  readonly #response: ServerResponse;
  #held: (() => void)[] | undefined;
  #heldBytes = 0;
  #isReleased = false;

  constructor(response: ServerResponse) {
    this.#response = response;
  }

  /** Keeps back all that follows, unless it has been released. */
  hold(): void {
    if (!this.#isReleased) this.#held ??= [];
  }

  /** Does something to the response, in its turn. */
  pass(act: () => void): void {
    if (this.#held) this.#held.push(act);
    else act();
  }

  write(chunk: Buffer, source: Source): void {
    if (this.#held && (this.#heldBytes += chunk.length) > MAX_HELD_BYTES) this.release();
    if (this.#held) this.#held.push(() => this.#response.write(chunk));
    else pour(chunk, source, this.#response);
  }

  release(): void {
    const held = this.#held ?? [];
    this.#held = undefined;
    this.#isReleased = true;
    for (const act of held) act();
  }
}

/** Writes a chunk, and holds its source back while there is no room for more. */
export function pour(chunk: Buffer, source: Source, target: Writable): void {
  const isFull = target.writableNeedDrain;
  if (target.destroyed || target.write(chunk) || isFull) return;
  source.pause();
  target.once('drain', () => source.resume());
}
