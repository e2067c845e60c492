import { inBatches } from '../../batches.ts';
import { InputError } from '../../errors.ts';
import type { TraceEvent } from '../../policy/event.ts';
import type { EventBuilder } from '../../policy/event-builder.ts';
import { toEvents } from '../formats/format.ts';
import { readRequest } from '../formats/otlp.ts';
import { MAX_BATCH_EVENTS } from '../limits.ts';
import { ModelTurns } from '../model-turns.ts';
import { flagUntold } from '../untold-calls.ts';
import type { Body } from './body.ts';
import type { ExportResponse } from './protobuf.ts';
import { type Encoding, slicesOf } from './slices.ts';

/** A request with more unreadable spans than this is no export, and is refused. */
const MAX_REJECTED = 10_000;

/**
 * Projects the spans of one export request, and hands their events to `keep` a slice at a time. A span is
 * stored once however often it is sent, so a request that fails half-way can be sent again whole.
 */
export async function receive(
  body: Body,
  encoding: Encoding,
  builder: EventBuilder,
  keep: (events: TraceEvent[]) => Promise<void>,
): Promise<ExportResponse> {
  let [accepted, rejected] = [0, 0];
  let cause: string | undefined;
  const refusal = (why: string): InputError =>
    new InputError(`${accepted > 0 ? `Only ${accepted} spans were` : 'No span was'} stored: ${why}.`);

  async function* slices(): AsyncGenerator {
    try {
      yield* slicesOf(body, encoding);
    } catch (error) {
      throw error instanceof InputError
        ? refusal(`the body cannot be read as OTLP (${error.message})`)
        : error;
    }
  }
  const turns = new ModelTurns();
  for await (const slice of slices()) {
    const found = slice instanceof InputError ? [slice] : turns.settle(readRequest(slice));
    for (const span of found) flagUntold(span, builder);
    const { events, errors } = toEvents(found, builder);
    for (const batch of events.length > 0 ? inBatches(events, MAX_BATCH_EVENTS) : [[]]) await keep(batch);
    accepted += events.filter(({ unplaced }) => !unplaced).length;
    rejected += errors.length;
    cause ??= errors[0]?.message;
    if (cause && rejected > MAX_REJECTED) throw refusal(cause);
  }
  if (cause && accepted === 0) throw refusal(cause);
  return cause ? { partialSuccess: { rejectedSpans: rejected, errorMessage: cause } } : {};
}
