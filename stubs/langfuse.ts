import { z } from 'zod';
import { jsonOrText } from '../src/data.ts';
import { type Call, json, type Reply, type Stub } from './stub.ts';

export interface Observation {
  traceId: string;
  userId: string | undefined;
  /** Milliseconds since 1970. */
  startTime: number;
  input?: string;
  output?: string;
}

export interface LangfuseTraces extends Stub {
  observations: Observation[];
  /** Which tables are written: those behind the traces API, those behind the observations API, or both. */
  writeMode: 'legacy' | 'events_only' | 'dual';
  /** The ids of the traces whose deletion has been acknowledged and not yet carried out. */
  queued: Set<string>;
  /** Does what Langfuse's worker does some time after a deletion is acknowledged. */
  carryOutDeletions(): void;
}

const LIMIT = 1000;
const Time = z.iso.datetime({ offset: true }).transform((text) => Date.parse(text));
const oneOf = (...columns: string[]) =>
  z.object({
    type: z.literal('stringOptions'),
    column: z.enum(columns),
    operator: z.enum(['any of', 'none of']),
    value: z.array(z.string()).min(1),
  });
const Words = z.object({
  type: z.literal('string'),
  column: z.enum(['input', 'output']),
  operator: z.literal('matches'),
  value: z.string(),
});
type Condition = z.infer<ReturnType<typeof oneOf> | typeof Words>;
const filterOf = (condition: z.ZodType<Condition>) =>
  z.string().transform(jsonOrText).pipe(z.array(condition)).default([]);
const ObservationsQuery = z.object({
  userId: z.string().optional(),
  filter: filterOf(z.union([oneOf('userId', 'traceId'), Words])),
  fromStartTime: Time.default(0),
  toStartTime: Time.default(Number.MAX_SAFE_INTEGER),
  limit: z.coerce.number().min(1).max(LIMIT).default(50),
  cursor: z
    .base64()
    .transform((cursor) => Number(atob(cursor)))
    .default(0),
});
const TracesQuery = z.object({
  userId: z.string().optional(),
  filter: filterOf(oneOf('userId', 'id')),
  fromTimestamp: Time.default(0),
  toTimestamp: Time.default(Number.MAX_SAFE_INTEGER),
  limit: z.coerce.number().min(1).max(100).default(50),
  page: z.coerce.number().min(1).default(1),
});
const Deletion = z.object({ traceIds: z.array(z.string()).min(1).max(LIMIT) });
const INVALID = json({ message: 'Invalid request data' }, 400);

function meets(observation: Observation, condition: Condition): boolean {
  if (condition.type === 'string') {
    const words = wordsOf(observation[condition.column] ?? '');
    return wordsOf(condition.value).every((word) => words.includes(word));
  }
  const value = condition.column === 'userId' ? (observation.userId ?? '') : observation.traceId;
  return condition.value.includes(value) === (condition.operator === 'any of');
}

function wordsOf(text: string): string[] {
  return text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}

/** The routes of Langfuse's API that find and delete traces. As there, a deletion is only queued. */
export function langfuseTraces(publicKey: string, secretKey: string): LangfuseTraces {
  const authorized = (respond: (call: Call) => Reply) => (call: Call) =>
    call.headers.authorization === `Basic ${btoa(`${publicKey}:${secretKey}`)}`
      ? respond(call)
      : json({ message: 'Invalid credentials' }, 401);

  const select = (
    query: Pick<z.infer<typeof TracesQuery>, 'userId' | 'filter'>,
    from: number,
    before: number,
  ): Observation[] =>
    stub.observations.filter(
      (one) =>
        (query.userId === undefined || one.userId === query.userId) &&
        query.filter.every((condition) => meets(one, condition)) &&
        one.startTime >= from &&
        one.startTime < before,
    );

  const stub: LangfuseTraces = {
    observations: [],
    writeMode: 'events_only',
    queued: new Set(),
    carryOutDeletions() {
      stub.observations = stub.observations.filter(({ traceId }) => !stub.queued.has(traceId));
      stub.queued.clear();
    },
    routes: {
      'GET /api/public/v2/observations': {
        respond: authorized((call) => {
          const query = ObservationsQuery.safeParse(call.query).data;
          if (!query) return INVALID;
          const found =
            stub.writeMode === 'legacy' ? [] : select(query, query.fromStartTime, query.toStartTime);
          const end = query.cursor + query.limit;
          const data = found.slice(query.cursor, end).map(({ startTime, ...rest }) => ({
            ...rest,
            startTime: new Date(startTime).toISOString(),
          }));
          return json({ data, meta: end < found.length ? { cursor: btoa(String(end)) } : {} });
        }),
      },
      'GET /api/public/traces': {
        respond: authorized((call) => {
          if (stub.writeMode === 'events_only')
            return json({ message: 'This endpoint is not available' }, 404);
          const query = TracesQuery.safeParse(call.query).data;
          if (!query) return INVALID;
          const { fromTimestamp, toTimestamp, page, limit } = query;
          const found = select(query, fromTimestamp, toTimestamp);
          const traces = [...new Map(found.map(({ traceId: id, userId }) => [id, { id, userId }])).values()];
          return json({
            data: traces.slice((page - 1) * limit, page * limit),
            meta: { page, limit, totalItems: traces.length, totalPages: Math.ceil(traces.length / limit) },
          });
        }),
      },
      'DELETE /api/public/traces': {
        respond: authorized(({ body }) => {
          const deletion = Deletion.safeParse(body).data;
          if (!deletion) return INVALID;
          for (const id of deletion.traceIds) stub.queued.add(id);
          return json({ message: 'Traces deleted successfully' });
        }),
      },
    },
  };
  return stub;
}
