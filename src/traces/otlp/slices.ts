// A request is parsed a slice at a time, so that a large one neither holds the event loop nor fills the heap.
import { InputError } from '../../errors.ts';
import type { Body } from './body.ts';

export const SLICE_BYTES = 256 * 1024;
export const MAX_SPAN_BYTES = 8 * 1024 * 1024;
/** For what a request, a resource or a scope holds beside its list. */
const MAX_HEAD_BYTES = 1024 * 1024;

/** A request, one of its resources, or one of their scopes. The items of the last are spans. */
export type Level = 0 | 1 | 2;

/** A message that is too large to parse at once. */
export interface Split {
  /** Its fields but the list. */
  head: Record<string, unknown>;
  listName: string;
  runs: ItemRange[];
}

/** Some items of a list that together fit a slice, or one that does not. */
export interface ItemRange {
  /** The bytes of its only item, if that is larger than a slice. */
  large: Body | undefined;
  parse(): unknown;
}

export interface Encoding {
  parse(request: Buffer): unknown;
  split(message: Body, level: Level): Promise<Split>;
}

/** Small requests that hold between them every span of this one, or the error that stands for a span. */
export async function* slicesOf(request: Body, encoding: Encoding): AsyncGenerator {
  if (request.length <= SLICE_BYTES) yield encoding.parse(request.read());
  else yield* partsOf(request, 0, encoding);
}

async function* partsOf(message: Body, level: Level, encoding: Encoding): AsyncGenerator {
  const { head, listName, runs } = await encoding.split(message, level);
  for (const run of runs) {
    if (run.large && level !== 2) {
      for await (const part of partsOf(run.large, level === 0 ? 1 : 2, encoding))
        yield part instanceof InputError ? part : { ...head, [listName]: [part] };
    } else if (run.large && run.large.length > MAX_SPAN_BYTES) {
      yield new InputError('a span is larger than the limit of 8 MiB. Set OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT');
    } else {
      yield { ...head, [listName]: run.parse() };
    }
  }
}

export function checkHeadSize(bytes: number): void {
  if (bytes > MAX_HEAD_BYTES)
    throw new InputError('a resource or a scope holds more than the limit of 1 MiB beside its spans');
}
