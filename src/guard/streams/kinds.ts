import { Readable } from 'node:stream';
import type { StreamKind } from '../../policy/event.ts';
import { isRecord } from '../../data.ts';

export type Stream = AsyncIterable<unknown> | IterableIterator<unknown>;

/** The built-in iterators that only walk over what is already there. */
const COLLECTION_ITERATOR = /^(Array|Map|Set|String|RegExp String) Iterator$/;

/** Whether this is a synchronous iterator that may do its work as it is read, as a generator does. */
export function isLazyIterator(value: unknown): value is IterableIterator<unknown> {
  if (!isRecord(value) || !(Symbol.iterator in value) || typeof value.next !== 'function') return false;
  return !COLLECTION_ITERATOR.test(String(Reflect.get(value, Symbol.toStringTag)));
}

function isStream(value: unknown): value is Stream {
  return streamKindOf(value) !== undefined;
}

function isAsyncIterable(value: unknown): value is AsyncIterable<unknown> {
  return isRecord(value) && Symbol.asyncIterator in value;
}

/** What kind of stream a result is, if its work is still to come. */
export function streamKindOf(result: unknown): StreamKind | undefined {
  try {
    if (isLazyIterator(result)) return 'sync-iterator';
    if (!isAsyncIterable(result)) return undefined;
    if (result instanceof ReadableStream) return result.locked ? undefined : 'web';
    if (result instanceof Readable) return 'node';
    if (!Object.isExtensible(result)) return undefined;
    // A page of a list is iterable too, but it holds its items, and is usually never iterated.
    return 'next' in result || !Object.values(result).some(Array.isArray) ? 'iterator' : undefined;
  } catch {
    // A proxy that throws must not cost the agent its result.
    return undefined;
  }
}

/** A stream of this kind that gives these values. An iterator also returns the last. */
export function streamOf(kind: StreamKind, values: unknown[]): Stream {
  if (kind === 'node') return Readable.from(values);
  if (kind === 'web') return ReadableStream.from(values);
  if (kind === 'sync-iterator')
    return (function* () {
      yield* values;
      return values.at(-1);
    })();
  return (async function* () {
    yield* values;
    return values.at(-1);
  })();
}

/** The values of a call that turns out to stream, or else its one result. The call is made at the first read. */
export async function* valuesOf(call: () => Promise<unknown>): AsyncGenerator<unknown, unknown> {
  const result = await call();
  if (isStream(result)) return yield* result;
  yield result;
  return result;
}

/** What stands for a stream in its event: what it returned, or else its last value. Bytes have no fields. */
export function resultOfStream(last: unknown, returned?: unknown): unknown {
  return returned ?? (ArrayBuffer.isView(last) ? undefined : last);
}

/** Reads a result to its end, if it is a stream. */
export async function drained(result: unknown): Promise<unknown> {
  const values = valuesOf(async () => result);
  let last: unknown;
  for (;;) {
    const { done, value } = await values.next();
    if (done) return resultOfStream(last, value);
    last = value;
  }
}
