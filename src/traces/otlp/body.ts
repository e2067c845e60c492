import { constants, createGunzip, deflateRawSync, inflateRawSync } from 'node:zlib';
import { InputError } from '../../errors.ts';
import { notePassing } from '../../heap.ts';

const BLOCK_BYTES = 256 * 1024;

type Read = (start: number, end: number) => Buffer;

/** A request's bytes, or some of them. Only what is read is held unzipped. */
export class Body {
  readonly length: number;
  readonly #read: Read;

  private constructor(length: number, read: Read) {
    this.length = length;
    this.#read = read;
  }

  static of(bytes: Buffer): Body {
    return new Body(bytes.length, (start, end) => bytes.subarray(start, end));
  }

  /** Gzip can be read only from its start, so it is packed again in blocks. Nothing if it unzips past `limit`. */
  static async ofGzip(zipped: Buffer, limit: number): Promise<Body | undefined> {
    const blocks = new Blocks();
    try {
      for await (const bytes of createGunzip({ chunkSize: BLOCK_BYTES }).end(zipped)) {
        blocks.add(bytes);
        if (blocks.length > limit) return undefined;
      }
    } catch {
      throw new InputError('The body is not the gzip data that Content-Encoding says it is.');
    }
    return new Body(blocks.length, (start, end) => blocks.read(start, end));
  }

  part(start: number, end = this.length): Body {
    return new Body(end - start, (from, to) => this.#read(start + from, start + to));
  }

  read(start = 0, end = this.length): Buffer {
    return this.#read(start, Math.min(end, this.length));
  }
}

interface Block {
  start: number;
  end: number;
  packed: Buffer;
}

class Blocks {
  length = 0;
  readonly #blocks: Block[] = [];
  /** Reads go mostly forward, and many fall in one block. */
  #open: { block: Block; bytes: Buffer } | undefined;

  add(bytes: Buffer): void {
    const start = this.length;
    this.length += bytes.length;
    const block = {
      start,
      end: this.length,
      packed: deflateRawSync(bytes, { level: constants.Z_BEST_SPEED }),
    };
    this.#blocks.push(block);
    this.#open = { block, bytes };
    notePassing(bytes);
  }

  read(start: number, end: number): Buffer {
    const parts = this.#blocks
      .filter((block) => block.end > start && block.start < end)
      .map((block) => this.#bytesOf(block).subarray(Math.max(0, start - block.start), end - block.start));
    const bytes = Buffer.concat(parts);
    notePassing(bytes);
    return bytes;
  }

  #bytesOf(block: Block): Buffer {
    if (this.#open?.block !== block)
      this.#open = { block, bytes: inflateRawSync(block.packed, { chunkSize: BLOCK_BYTES }) };
    return this.#open.bytes;
  }
}
