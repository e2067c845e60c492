import { z } from 'zod';
import { type Call, json, type Reply, type Stub } from './stub.ts';

export interface Records extends Stub {
  put(id: string, record: Record<string, unknown>): void;
  /** Each record as JSON, by id. */
  contents(): Map<string, string>;
}

const Selector = z.object({
  subject: z.string().optional(),
  recipient: z.string().optional(),
  traces: z.array(z.string()).optional(),
  since: z.number(),
  until: z.number(),
});
const Fields = z.record(z.string(), z.unknown());

/**
 * A cache, an index or any other place for JSON records, with the `http-store` connector's routes.
 * A selector looks at a record's `subject`, `recipient` and `trace`, and at when it was written.
 */
export function records(): Records {
  const kept = new Map<string, { at: number; record: Record<string, unknown> }>();
  const put: Records['put'] = (id, record) => void kept.set(id, { at: Date.now(), record });

  const selecting =
    (use: (ids: string[]) => void) =>
    ({ body }: Call): Reply => {
      const selector = Selector.safeParse(body).data;
      if (!selector) return json({ error: 'The body is not a selector.' }, 400);
      const { subject, recipient, traces, since, until } = selector;
      const ids = [...kept].flatMap(([id, { at, record }]) => {
        const tests = [
          subject && record.subject === subject,
          recipient && record.recipient === recipient,
          traces?.length && traces.some((trace) => trace === record.trace),
        ].filter((test) => typeof test === 'boolean');
        return at >= since && at <= until && (tests.length === 0 || tests.includes(true)) ? [id] : [];
      });
      use(ids);
      return json({ count: ids.length });
    };

  return {
    put,
    contents: () => new Map([...kept].map(([id, { record }]) => [id, JSON.stringify(record)])),
    routes: {
      'PUT /records/:id': {
        identity: ['params.id'],
        respond({ params, body }) {
          const record = Fields.safeParse(body).data;
          if (!record) return json({ error: 'A record is a JSON object.' }, 400);
          put(String(params.id), record);
          return json({});
        },
      },
      'GET /records/:id': {
        respond({ params }) {
          const found = kept.get(String(params.id));
          return found ? json(found.record) : json({ error: 'There is no such record.' }, 404);
        },
      },
      'POST /search': { effect: 'read', respond: selecting(() => {}) },
      'POST /delete': { respond: selecting((ids) => ids.forEach((id) => kept.delete(id))) },
    },
  };
}
