import { json, type Stub } from './stub.ts';

export type Job = { id: string } & Record<string, unknown>;

export interface Queue extends Stub {
  /** Adds a job, and gives its id: `job-1`, `job-2` and so on. */
  add(fields: (number: number) => Record<string, unknown>): string;
  job(id: string): Job | undefined;
  stateOf(id: string): 'waiting' | 'taken' | 'done' | undefined;
  countOf(state: 'waiting' | 'taken' | 'done'): number;
}

/** Hands each job out once. Taking a job and finishing one change nothing of the business, so both are reads. */
export function queue(): Queue {
  const entries = new Map<string, { job: Job; state: ReturnType<Queue['stateOf']> }>();
  const waiting: string[] = [];
  return {
    add(fields) {
      const id = `job-${entries.size + 1}`;
      entries.set(id, { job: { ...fields(entries.size + 1), id }, state: 'waiting' });
      waiting.push(id);
      return id;
    },
    job: (id) => entries.get(id)?.job,
    stateOf: (id) => entries.get(id)?.state,
    countOf: (wanted) => [...entries.values()].filter(({ state }) => state === wanted).length,
    routes: {
      'POST /next': {
        effect: 'read',
        respond() {
          const entry = entries.get(waiting.shift() ?? '');
          if (entry) entry.state = 'taken';
          return json({ job: entry?.job ?? null });
        },
      },
      'POST /done/:id': {
        effect: 'read',
        respond({ params }) {
          const entry = entries.get(String(params.id));
          if (entry) entry.state = 'done';
          return entry ? json({}) : json({ error: 'There is no such job.' }, 404);
        },
      },
    },
  };
}
