// A store's worth of ordinary traces.
import { randomBytes } from 'node:crypto';
import type { TraceEvent } from '../src/policy/event.ts';
import { EventBuilder } from '../src/policy/event-builder.ts';
import type { Services } from '../src/server/context.ts';
import { write } from '../src/store/database.ts';
import { addEvents } from '../src/store/events.ts';
import { UNIT_MS } from '../src/time.ts';

export const SPANS_PER_TRACE = 10;
const TRACES_PER_WRITE = 1000;

export const POLICY = {
  teams: { 'on-call': { members: ['responder'] } },
  agents: { bench: {} },
  tools: {
    lookup: { effect: 'read', args: { order: 'pseudonym' } },
    refund: { identity: ['order'], args: { order: 'pseudonym' }, result: { id: 'reference' } },
  },
};

/** A job each second, going back in time: a run, eight reads and a write. One job in a hundred is a redelivery. */
export async function fill(
  { project, store, keyring }: Services,
  now: number,
  from: number,
  to: number,
): Promise<void> {
  const builder = new EventBuilder(project.config, keyring, 'bench');
  const lookup = builder.begin({ kind: 'tool', name: 'lookup', args: { order: 'order' } });
  const traceOf = (index: number): TraceEvent[] => {
    const trace_id = randomBytes(16).toString('hex');
    const order = `order-${index % 100 === 1 ? index - 1 : index}`;
    const job = builder.job({ workId: order });
    const calls = [
      builder.begin({ kind: 'run', name: 'bench', args: {} }, job),
      ...Array.from({ length: SPANS_PER_TRACE - 2 }, () => ({ ...lookup, job })),
      builder.begin({ kind: 'tool', name: 'refund', args: { order } }, job),
    ];
    return calls.map((call, seq) => {
      const parent_id = seq > 0 ? spanId(0) : undefined;
      const place = {
        trace_id,
        span_id: spanId(seq),
        parent_id,
        seq,
        started_at: now - (index + 1) * UNIT_MS.s + seq,
      };
      return builder.finish(call, place, { code: 'ok', duration_ms: 1 }, { id: `re_${index}` });
    });
  };
  for (let first = from; first < to; first += TRACES_PER_WRITE) {
    const events = Array.from({ length: TRACES_PER_WRITE }, (_, index) => traceOf(first + index)).flat();
    await write(store, (tx) => addEvents(tx, events));
  }
}

function spanId(seq: number): string {
  return String(seq + 1).padStart(16, '0');
}
