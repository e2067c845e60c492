import { fork } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { join } from 'node:path';
import { mock } from 'node:test';
import type { Project } from '../src/config/project.ts';
import { readSecret } from '../src/config/secrets.ts';
import { ClaimSocket } from '../src/guard/claims/claim-socket.ts';
import { Guard } from '../src/guard/guard.ts';
import { openServices } from '../src/server/services.ts';
import { UNIT_MS } from '../src/time.ts';
import { type Figure, median } from './figure.ts';
import { withProject } from './project.ts';
import { serve, type Served } from './served.ts';

const [WARM_UP_ROUNDS, ROUNDS, CALLS] = [10, 20, 100];
const USED_CALLS = 100_000;
const TOOLS = {
  once: { identity: ['id'], once: '30d' },
  both: { identity: ['id'], once: '30d', limit: { calls: 1_000_000, per: '1h' } },
};

/**
 * How long a write waits for its claim, one write after another, beside a request to a server that only commits one
 * insert, by `fetch` and by `node:http`. Each claim also carries the outcome of the last. Events go nowhere, since they are no part of a claim.
 */
export function measure(): Promise<Figure[]> {
  return withProject({ agents: { bot: {} }, tools: TOOLS }, async (project) => {
    const { database } = project.config;
    const location = database ? readSecret(database, project.root) : join(project.root, 'bare.db');
    await useCalls(project);
    const served = await serve(project, ['--port', '0', '--no-worker']);
    const bare = fork(new URL('claims/bare-server.js', import.meta.url), [location]);
    try {
      return await figuresOf(project, served, String((await once(bare, 'message'))[0]));
    } finally {
      bare.kill();
      await served.stop();
    }
  });
}

async function figuresOf({ root }: Project, { url, token }: Served, bareUrl: string): Promise<Figure[]> {
  const options = { agent: 'bot', project: root, server: { url, token }, onWarning() {} };
  const [guard, posting] = [new Guard(options, () => undefined), new Guard(options, () => undefined)];
  const tools = guard.tools({ once: (_args: object) => {}, both: (_args: object) => {} });
  const posted = posting.tool('once', (_args: object) => {});
  const byFetch = async (args: object): Promise<unknown> =>
    (await fetch(bareUrl, { method: 'POST', body: JSON.stringify(args) })).json();
  const bare = (args: object): Promise<unknown> =>
    new Promise((resolve) => {
      request(bareUrl, { method: 'POST' }, (response) => response.on('end', resolve).resume()).end(
        JSON.stringify(args),
      );
    });

  const sides = { byFetch, bare, once: tools.once, both: tools.both, posted };
  const times = new Map(Object.values(sides).map((send) => [send, new Array<number>()]));
  for (let round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
    for (const [send, taken] of times) {
      // As behind a proxy that passes no WebSocket.
      const opening = send === posted && mock.method(ClaimSocket.prototype, 'notePosted', () => {});
      for (let call = 0; call < CALLS; call++) {
        const began = performance.now();
        await send({ id: randomUUID() });
        if (round >= 0) taken.push(performance.now() - began);
      }
      if (opening) opening.mock.restore();
    }
  }
  await Promise.all([guard.close(), posting.close()]);

  const timeOf = (side: keyof typeof sides): number => median(times.get(sides[side]) ?? []);
  const baseline = { name: 'one committed insert, by node:http', value: timeOf('bare') };
  const unit = 'ms';
  return [
    {
      name: 'a write with once',
      unit,
      value: timeOf('once'),
      baseline,
      ratio: 'claim',
      target: 'at most 1.5×',
    },
    {
      name: 'the same write',
      unit,
      value: timeOf('once'),
      baseline: { name: 'that insert by fetch', value: timeOf('byFetch') },
    },
    { name: 'with no socket', unit, value: timeOf('posted'), baseline },
    { name: 'with a limit too, of which 100,000 calls are used', unit, value: timeOf('both'), baseline },
  ];
}

/** Fills the window of `both`. */
async function useCalls(project: Project): Promise<void> {
  const services = await openServices(project);
  const limit = {
    caps: [{ of: 'calls' as const, max: 1_000_000, perMs: UNIT_MS.h }],
    amount: 0,
    isObserved: false,
  };
  for (let used = 0; used < USED_CALLS; used += CALLS) {
    const claims = Array.from({ length: CALLS }, () => {
      const claim = { id: randomBytes(12).toString('hex'), tool: 'both', trace: '0'.repeat(16), limit };
      return services.claimDesk.answer({ agent: 'bot', replica: 'earlier', outcomes: [], claim });
    });
    await Promise.all(claims);
  }
  await services.close();
}
