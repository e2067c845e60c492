import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { loadProject } from '../../src/config/project.ts';
import { purgingWith } from '../../src/incidents/purging.ts';
import { LOCAL_ADMIN } from '../../src/roles.ts';
import { createApp } from '../../src/server/app.ts';
import { openServices } from '../../src/server/services.ts';
import { folderWith } from '../support/folder.ts';

export const HOUR = 3_600_000;
const KEY = 'a-pseudonym-key-that-only-tests-use-0123456789';

const POLICY = {
  teams: { 'on-call': { members: ['responder'] }, security: { members: ['security-lead'] } },
  agents: { bot: {}, other: {} },
  tools: {
    lookup: { effect: 'read', args: { customer: 'pseudonym' } },
    diagnosis: { effect: 'read', sensitivity: 'restricted', args: { customer: 'pseudonym' } },
    refund: { effect: 'write', args: { customer: 'pseudonym', order: 'reference' } },
  },
  pseudonymKeys: [{ file: 'key' }],
};

/** Gives the address of an empty PostgreSQL database, or nothing for SQLite. */
export type NewDatabase = () => Promise<string | undefined>;

/** One tool call, as a trace of its own unless `trace_id` says otherwise. */
export function call(customer: string, { args = {}, ...rest }: Record<string, unknown> = {}) {
  return {
    v: 1,
    trace_id: randomBytes(16).toString('hex'),
    span_id: randomBytes(8).toString('hex'),
    seq: 1,
    kind: 'tool',
    agent: 'bot',
    name: 'lookup',
    started_at: Date.now() - 1000,
    duration_ms: 1,
    code: 'ok',
    args: { customer, ...args },
    result: {},
    dropped: [],
    undeclared_args: 0,
    undeclared_result: 0,
    policy: '0'.repeat(16),
    sensitivity: 'internal',
    ...rest,
  };
}

export function projectWith(config: object = {}, database?: string, files = {}) {
  const yaml = stringify({ ...POLICY, ...config, ...(database && { database: { file: 'database' } }) });
  return folderWith({ 'firebreak.yaml': yaml, key: KEY, ...(database && { database }), ...files });
}

/** The real API on a real store, in this process and with no Temporal. */
export async function openApp(config: object = {}, database?: string, root = projectWith(config, database)) {
  const services = await openServices(loadProject(root), join(root, 'log'));
  onTestFinished(() => services.close());
  const app = createApp(services);

  /** `'POST purges'`, as the local administrator unless a token is given. */
  async function api(line: string, body?: unknown, token?: string) {
    const [method, path] = line.split(' ');
    const response = await app.request(
      path.startsWith('/') ? path : `/api/v1/${path}`,
      {
        method,
        body: method === 'POST' ? JSON.stringify(body ?? {}) : undefined,
        headers: token ? { authorization: `Bearer ${token}` } : {},
      },
      token === undefined ? { caller: LOCAL_ADMIN } : {},
    );
    const isJson = response.headers.get('content-type')?.includes('json');
    return { ...(isJson && (await response.json())), status: response.status };
  }

  return {
    ...services,
    root,
    app,
    api,
    services,
    purging: purgingWith(services),
    /** Sends events, and gives their trace ids. */
    add: async (...events) => {
      for (const agent of new Set(events.map((event) => event.agent))) {
        const batch = { agent, events: events.filter((event) => event.agent === agent) };
        expect(await api('POST events', batch)).toMatchObject({ status: 200 });
      }
      return events.map(({ trace_id }) => trace_id);
    },
    async traces() {
      const rows = await services.store.selectFrom('events').select('trace_id').distinct().execute();
      return new Set(rows.map(({ trace_id }) => trace_id));
    },
    purge: (selector: object, stores?: string[]) => api('POST purges', { selector, stores }),
    hold: async (scope: object) =>
      (await api('POST holds', { owner: 'legal', reason: 'A claim.', scope })).id,
    tokenFor: async (role: string, name = role) => (await api('POST tokens', { name, role })).token,
    /** Opens an incident of the shipped runbook. No worker runs its steps. */
    open: async (inputs: object) => (await api('POST incidents', { runbook: 'data-leak', inputs })).id,
  };
}

/** A receipt as `{ store: state }`. */
export function statesOf({ stores }) {
  return Object.fromEntries(stores.map(({ name, state }) => [name, state]));
}
