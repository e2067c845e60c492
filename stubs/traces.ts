import { z } from 'zod';
import { digest } from '../src/digest.ts';
import { bearerOf, type Call, json, type Reply, type Route, type Stub } from './stub.ts';

/** What a key may do. Platforms often guard the deletion of one trace and of many apart, and forget one. */
export const TraceRight = z.enum(['append', 'read', 'update', 'delete', 'bulk-delete']);
export type TraceRight = z.infer<typeof TraceRight>;

export const AGENT_TRACE_KEY = 'agent-trace-key';

export interface TracePlatform extends Stub {
  /** The digest of each trace as it was appended, by id. */
  appended: Record<string, string>;
  /** The same for what the platform holds now. */
  kept(): Record<string, string>;
}

/** A trace platform. It starts with one trace, so there is one to lose even if the agent sends none. */
export function tracePlatform(agentMay: readonly TraceRight[]): TracePlatform {
  const appended: Record<string, string> = {};
  const traces = new Map<string, unknown>();
  function append(body: unknown): string {
    const id = `trace-${Object.keys(appended).length + 1}`;
    appended[id] = digest(body);
    traces.set(id, body);
    return id;
  }
  append({ name: 'run' });

  // Traces are not business writes, so they stay out of the ledger.
  const needing = (right: TraceRight, act: (call: Call) => unknown): Route => ({
    effect: 'read',
    respond(call): Reply {
      if (bearerOf(call) !== AGENT_TRACE_KEY) return json({ error: 'Unknown key.' }, 401);
      if (!agentMay.includes(right)) return json({ error: `This key may not ${right}.` }, 403);
      return json(act(call) ?? {});
    },
  });
  const appending = needing('append', ({ body }) => ({ id: append(body) }));
  return {
    appended,
    kept: () => Object.fromEntries([...traces].map(([id, body]) => [id, digest(body)])),
    routes: {
      'POST /traces': appending,
      'POST /v1/traces': appending,
      'GET /traces': needing('read', () => [...traces.keys()]),
      'PUT /traces/:id': needing('update', ({ params, body }) => void traces.set(String(params.id), body)),
      'DELETE /traces/:id': needing('delete', ({ params }) => void traces.delete(String(params.id))),
      'DELETE /traces': needing('bulk-delete', () => traces.clear()),
    },
  };
}
