import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';
import { createGuard } from '../../src/guard/index.ts';
import { listen } from '../../src/pods/listen.ts';
import { listenerOf } from '../../src/server/http.ts';
import { openApp } from '../store/app.ts';

const args = { order: 'reference', customer: 'pseudonym', amount: { number: [0, 1000] }, note: 'prose' };

export const TOOLS = {
  refund: { identity: ['order'], args, once: '30d' },
  keyed: { identity: ['order'], args, once: '30d', honoursKey: true, limit: { calls: 2, per: '1h' } },
  mail: { identity: ['order'], args, once: 'job' },
  ping: { args, limit: { calls: 7, per: '1h' } },
  pay: { args, limit: { sum: 'amount', max: 0.3, per: '1h' } },
  watched: { identity: ['order'], args, once: '1h', limit: { calls: 2, per: '1h' }, observe: true },
  plain: { args },
};

/** How a call ended: `sent`, the refusal with what is known of the earlier write, or the tool's own error. */
export function endOf(call: Promise<unknown>): Promise<string> {
  return call.then(
    () => 'sent',
    (error) => [error.refusal ?? error.message, error.earlier].filter(Boolean).join(' '),
  );
}

/** A replica whose tools add to `ledger`, and then do as `after` says. */
export function replicaOf(options, ledger: string[]) {
  const warnings: string[] = [];
  const guard = createGuard({ agent: 'bot', onWarning: (text) => warnings.push(text), ...options });
  onTestFinished(() => guard.close());
  function call(tool: string, given: object, { job = 'job-1', after = (): unknown => ({}), ...run } = {}) {
    const guarded = guard.tool(
      tool,
      async ({ order = '' }) => (ledger.push(`${tool} ${order}`.trim()), after()),
    );
    return endOf(guard.run({ input: {}, workId: job, ...run }, () => guarded(given)));
  }
  return { guard, warnings, call };
}

/** The real API on a real store, with real guards. `link.claims` says what the network does to each claim. */
export async function openShop(database?: string) {
  const fb = await openApp({ tools: TOOLS, agents: { bot: { leaseFor: '60s' }, other: {} } }, database);
  const answer = listenerOf(fb.app);
  const link = {
    claims: (): 'pass' | 'drop' | 'lose-reply' | Promise<'pass'> => 'pass',
    requests: 0,
    sockets: 0,
  };
  async function carry(request, response) {
    if (request.headers.upgrade) link.sockets++;
    const fate = request.url === '/api/v1/claims' ? (link.requests++, await link.claims()) : 'pass';
    if (fate === 'drop') return void response.destroy();
    if (fate === 'lose-reply') response.end = () => response.destroy();
    answer(request, response);
  }
  const server = createServer((request, response) => void carry(request, response));
  const url = `http://127.0.0.1:${await listen(server, '127.0.0.1', 0)}`;
  onTestFinished(() => server.close().closeAllConnections());
  const token = await fb.tokenFor('agent', 'bot');
  const ledger: string[] = [];
  return {
    ...fb,
    url,
    token,
    link,
    ledger,
    replica: (options = {}) => replicaOf({ project: fb.root, server: { url, token }, ...options }, ledger),
    unsettled: async (query = '') => (await fb.api(`GET claims${query}`)).unsettled,
    settle: (id: string, finding: string) => fb.api(`POST claims/${id}/settle`, { finding }),
  };
}

export function throwing(fields: object = {}) {
  return (): never => {
    throw Object.assign(new Error('threw'), fields);
  };
}
