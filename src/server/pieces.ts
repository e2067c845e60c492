// Long answers, whose JSON is made as the caller takes it. If making it fails, the text stops short and is no JSON.
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { stream } from 'hono/streaming';
import { inBatches } from '../batches.ts';
import { Encoded } from './route.ts';

const ITEMS_PER_PIECE = 200;
/** Just under the minute for which many proxies wait. Until then, a failure still gets its own status. */
const BLANK_EVERY_MS = 50_000;

/** The JSON of a `Value`, in pieces. */
export class JsonPieces<Value> extends Encoded<Value> {
  readonly pieces: AsyncIterable<string>;

  constructor(pieces: AsyncIterable<string>) {
    super((c) => {
      c.header('content-type', 'application/json');
      return stream(c, async (body) => {
        for await (const piece of pieces) {
          if (body.aborted) return;
          await body.write(piece);
          await nextTurn();
        }
      });
    });
    this.pieces = pieces;
  }
}

/** An object that has these fields, and one long list, which may come a page at a time. */
export function withList<Fields extends object, Name extends string, Item>(
  fields: Fields,
  name: Name,
  items: readonly Item[] | AsyncIterable<Item[]>,
): JsonPieces<Fields & Record<Name, Item[]>> {
  async function* pieces(): AsyncGenerator<string> {
    yield JSON.stringify({ ...fields, [name]: [] }).slice(0, -']}'.length);
    let lead = '';
    for await (const some of Symbol.asyncIterator in items ? items : inBatches(items, ITEMS_PER_PIECE)) {
      if (some.length === 0) continue;
      yield lead + JSON.stringify(some).slice(1, -1);
      lead = ',';
    }
    yield ']}';
  }
  return new JsonPieces(pieces());
}

/** An object that has these fields, and one long text. */
export function withText<Fields extends object, Name extends string>(
  fields: Fields,
  name: Name,
  text: AsyncIterable<string>,
): JsonPieces<Fields & Record<Name, string>> {
  async function* pieces(): AsyncGenerator<string> {
    yield JSON.stringify({ ...fields, [name]: '' }).slice(0, -'"}'.length);
    for await (const piece of text) yield JSON.stringify(piece).slice(1, -1);
    yield '"}';
  }
  return new JsonPieces(pieces());
}

/** An object that has one list, each item of which is long. */
export function withLongItems<Name extends string, Item>(
  name: Name,
  items: readonly JsonPieces<Item>[],
): JsonPieces<Record<Name, Item[]>> {
  async function* pieces(): AsyncGenerator<string> {
    yield `{${JSON.stringify(name)}:[`;
    for (const [index, item] of items.entries()) {
      if (index > 0) yield ',';
      yield* item.pieces;
    }
    yield ']}';
  }
  return new JsonPieces(pieces());
}

/** An answer that may take minutes. Blanks go ahead of it, so that no proxy or client takes the server for dead. */
export async function whenReady<Value extends object>(
  work: Promise<Value>,
  blankEveryMs = BLANK_EVERY_MS,
): Promise<Encoded<Value>> {
  const look = (): Promise<Value | undefined> =>
    Promise.race([work, sleep(blankEveryMs, undefined, { ref: false })]);
  const early = await look();
  if (early) return new Encoded((c) => c.json(early));
  async function* pieces(): AsyncGenerator<string> {
    let value: Value | undefined;
    for (; !value; value = await look()) yield ' ';
    yield JSON.stringify(value);
  }
  return new JsonPieces(pieces());
}
