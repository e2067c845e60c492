import type { IncomingHttpHeaders } from 'node:http';
import { StringDecoder } from 'node:string_decoder';
import { createParser, type EventSourceParser } from 'eventsource-parser';
import { jsonOrText } from '../data.ts';
import { decoded } from './bodies.ts';
import { headerOf } from './headers.ts';

/** Reads an answer as it passes. It gives the data of each event, or else of the whole body. */
export class AnswerReader {
  isStream = false;
  /** Whether something passed unread: it was past the limit, or in an unknown encoding. */
  hasSkipped = false;
  readonly #limit: number;
  readonly #onData: (data: unknown) => void;
  #headers: IncomingHttpHeaders = {};
  #live: { parser: EventSourceParser; decoder: StringDecoder } | undefined;
  #chunks: Buffer[] = [];
  /** The bytes since the start, or since the last event. */
  #size = 0;

  constructor(limit: number, onData: (data: unknown) => void) {
    this.#limit = limit;
    this.#onData = onData;
  }

  /** Whether events of the gateway's own may follow what has passed. */
  get isOpenStream(): boolean {
    return this.#live !== undefined && !this.#headers['content-length'];
  }

  begin(headers: IncomingHttpHeaders): void {
    this.#headers = headers;
    this.isStream = headerOf(headers, 'content-type').includes('event-stream');
    if (this.isStream && !headers['content-encoding'])
      this.#live = { parser: this.#newParser(), decoder: new StringDecoder() };
  }

  add(chunk: Buffer): void {
    this.#size += chunk.length;
    if (this.#size > this.#limit) this.#skip();
    else if (this.#live) this.#live.parser.feed(this.#live.decoder.write(chunk));
    else this.#chunks.push(chunk);
  }

  end(): void {
    if (this.#live || this.hasSkipped || this.#size === 0) return;
    const text = decoded(Buffer.concat(this.#chunks), this.#headers, this.#limit)?.toString();
    if (text === undefined) this.hasSkipped = true;
    else if (this.isStream) this.#newParser().feed(text);
    else this.#onData(jsonOrText(text.replace(/^\uFEFF/, '')));
  }

  #skip(): void {
    this.hasSkipped = true;
    this.#chunks = [];
    if (!this.#live) return;
    this.#live.parser.reset();
    this.#size = 0;
  }

  #newParser(): EventSourceParser {
    return createParser({
      onEvent: ({ data }) => {
        this.#size = 0;
        this.#onData(jsonOrText(data));
      },
    });
  }
}
