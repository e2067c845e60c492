import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { join } from 'node:path';
import type { Project } from '../src/config/project.ts';
import { readSecret } from '../src/config/secrets.ts';
import { Guard } from '../src/guard/guard.ts';
import { type Figure, median } from './figure.ts';
import { withProject } from './project.ts';
import { serve, type Served } from './served.ts';

const [WARM_UP_ROUNDS, ROUNDS, CALLS] = [10, 20, 100];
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
  const guard = new Guard(
    { agent: 'bot', project: root, server: { url, token }, onWarning() {} },
    () => undefined,
  );
  const tools = guard.tools({ once: (_args: object) => {}, both: (_args: object) => {} });
  const bare = async (args: object): Promise<unknown> =>
    (await fetch(bareUrl, { method: 'POST', body: JSON.stringify(args) })).json();
  const barest = (args: object): Promise<unknown> =>
    new Promise((resolve) => {
      request(bareUrl, { method: 'POST' }, (response) => response.on('end', resolve).resume()).end(
        JSON.stringify(args),
      );
    });
  const times: Record<'bare' | 'barest' | 'once' | 'both', number[]> = {
    bare: [],
    barest: [],
    once: [],
    both: [],
  };
  for (let round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
    for (const [name, send] of [
      ['bare', bare],
      ['barest', barest],
      ['once', tools.once],
      ['both', tools.both],
    ] as const) {
      for (let call = 0; call < CALLS; call++) {
        const began = performance.now();
        await send({ id: randomUUID() });
        if (round >= 0) times[name].push(performance.now() - began);
      }
    }
  }
  await guard.close();
  const baseline = { name: 'a fetch with one committed insert', value: median(times.bare) };
  return [
    {
      name: 'a write with once',
      unit: 'ms',
      value: median(times.once),
      baseline,
      ratio: 'claim',
      target: 'at most 1.5×',
    },
    {
      name: 'the same write',
      unit: 'ms',
      value: median(times.once),
      baseline: { name: 'that insert by node:http', value: median(times.barest) },
    },
    {
      name: 'with a limit too, of which up to 3,000 calls are used',
      unit: 'ms',
      value: median(times.both),
      baseline,
    },
  ];
}
