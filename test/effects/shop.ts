import { randomBytes } from 'node:crypto';
import { Config } from '../../src/config/config.ts';
import { EventBuilder } from '../../src/policy/event-builder.ts';
import { openDesk } from '../halts/desk.ts';

const fields = {
  args: { order: 'reference', customer: 'pseudonym' },
  result: { id: 'reference', order: 'reference' },
};
export const SHOP = {
  tools: {
    lookup: { effect: 'read', args: { customer: 'pseudonym' } },
    refund: { identity: ['order'], ...fields },
    keyed: { identity: ['order'], honoursKey: true, ...fields },
  },
};

/** Makes the events that a guard with this keyring would. A call is `{ tool, order, result, code, ... }`. */
export function runsOf(keyring, tools = Config.parse(SHOP).tools) {
  const builder = new EventBuilder({ ...Config.parse({ agents: { bot: {} } }), tools }, keyring, 'bot');
  let clock = Date.now() - 60_000;
  return function run(workId, calls, { at = (clock += 100), imported } = {}) {
    const trace_id = randomBytes(16).toString('hex');
    const spanId = (seq) => (seq + 1).toString(16).padStart(16, '0');
    const span = (seq, raw, outcome, result?) => {
      // As a vendor's SDK does, an import names the job on its root alone.
      const call = builder.begin({ ...raw, workId: imported && seq > 0 ? undefined : workId });
      const parent_id = seq > 0 ? spanId(0) : undefined;
      const place = { trace_id, span_id: spanId(seq), parent_id, seq, started_at: at + seq, imported };
      return {
        begun: builder.finish(call, place, { code: 'timeout', duration_ms: 0, unfinished: true }),
        ended: builder.finish(call, place, { code: 'ok', duration_ms: 1, ...outcome }, result),
      };
    };
    const spans = [
      span(0, { kind: 'run', name: 'bot', args: {} }, { span_count: calls.length + 1 }),
      ...calls.map(
        ({ tool = 'refund', args = { order: 'o-1', customer: 'c-1' }, result = {}, ...outcome }, index) =>
          span(index + 1, { kind: 'tool', name: tool, args }, outcome, result),
      ),
    ];
    return { id: trace_id, begun: spans.map(({ begun }) => begun), events: spans.map(({ ended }) => ended) };
  };
}

/** The real API and store, for an agent that refunds. */
export async function openShop(config = {}, database?: string, root?: string) {
  const fb = await openDesk({ ...SHOP, ...config }, database, root);
  return {
    ...fb,
    run: runsOf(fb.keyring, fb.project.config.tools),
    incident: () => fb.open({ agent: 'bot', subject: 'c-1' }),
    review: (id, query = '') => fb.api(`GET incidents/${id}/effects${query}`),
    /** The counter, over all its series that are live. */
    async counted() {
      const text = await (await fb.app.request('/metrics')).text();
      const counts = { certain: 0, possible: 0 };
      for (const [, certainty, value] of text.matchAll(
        /^firebreak_repeated_writes_total.*"live",certainty="(\w+)"} (\d+)$/gm,
      ))
        counts[certainty] += Number(value);
      return counts;
    },
  };
}
