import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Context } from 'hono';
import { stream } from 'hono/streaming';
import { inBatches } from '../batches.ts';

const ITEMS_PER_PIECE = 200;

/** Answers with JSON that is made as the caller takes it. If making it fails, the text stops short and is no JSON. */
export function sendJsonPieces(c: Context, pieces: AsyncIterable<string>): Response {
  c.header('content-type', 'application/json');
  return stream(c, async (body) => {
    for await (const piece of pieces) {
      if (body.aborted) return;
      await body.write(piece);
      await nextTurn();
    }
  });
}

/** An object that has these fields, and one long list. */
export async function* withList(
  fields: object,
  name: string,
  items: readonly unknown[],
): AsyncGenerator<string> {
  yield JSON.stringify({ ...fields, [name]: [] }).slice(0, -']}'.length);
  let lead = '';
  for (const some of inBatches(items, ITEMS_PER_PIECE)) {
    yield lead + JSON.stringify(some).slice(1, -1);
    lead = ',';
  }
  yield ']}';
}

/** An object that has these fields, and one long text. */
export async function* withText(
  fields: object,
  name: string,
  text: AsyncIterable<string>,
): AsyncGenerator<string> {
  yield JSON.stringify({ ...fields, [name]: '' }).slice(0, -'"}'.length);
  for await (const piece of text) yield JSON.stringify(piece).slice(1, -1);
  yield '"}';
}
