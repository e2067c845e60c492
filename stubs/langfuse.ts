import { z } from 'zod';
import { type Call, json, type Reply, type Stub } from './stub.ts';

export interface Observation {
  traceId: string;
  userId: string | undefined;
  /** Milliseconds since 1970. */
  startTime: number;
}

export interface LangfuseTraces extends Stub {
  observations: Observation[];
  /** The ids of the traces whose deletion has been acknowledged and not yet carried out. */
  queued: Set<string>;
  /** Does what Langfuse's worker does some time after a deletion is acknowledged. */
  carryOutDeletions(): void;
}

const LIMIT = 1000;
const Time = z.iso.datetime({ offset: true }).transform((text) => Date.parse(text));
const Query = z.object({
  userId: z.string().optional(),
  traceId: z.string().optional(),
  fromStartTime: Time.default(0),
  toStartTime: Time.default(Number.MAX_SAFE_INTEGER),
  limit: z.coerce.number().min(1).max(LIMIT).default(50),
  cursor: z
    .base64()
    .transform((cursor) => Number(atob(cursor)))
    .default(0),
});
const Deletion = z.object({ traceIds: z.array(z.string()).min(1).max(LIMIT) });
const INVALID = json({ message: 'Invalid request data' }, 400);

/** The routes of Langfuse's API that find and delete traces. As there, a deletion is only queued. */
export function langfuseTraces(publicKey: string, secretKey: string): LangfuseTraces {
  const authorized = (respond: (call: Call) => Reply) => (call: Call) =>
    call.headers.authorization === `Basic ${btoa(`${publicKey}:${secretKey}`)}`
      ? respond(call)
      : json({ message: 'Invalid credentials' }, 401);

  const stub: LangfuseTraces = {
    observations: [],
    queued: new Set(),
    carryOutDeletions() {
      stub.observations = stub.observations.filter(({ traceId }) => !stub.queued.has(traceId));
      stub.queued.clear();
    },
    routes: {
      'GET /api/public/v2/observations': {
        respond: authorized((call) => {
          const query = Query.safeParse(call.query).data;
          if (!query) return INVALID;
          const found = stub.observations.filter(
            ({ traceId, userId, startTime }) =>
              traceId === (query.traceId ?? traceId) &&
              userId === (query.userId ?? userId) &&
              startTime >= query.fromStartTime &&
              startTime < query.toStartTime,
          );
          const end = query.cursor + query.limit;
          const data = found
            .slice(query.cursor, end)
            .map(({ traceId, startTime }) => ({ traceId, startTime: new Date(startTime).toISOString() }));
          return json({ data, meta: end < found.length ? { cursor: btoa(String(end)) } : {} });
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
