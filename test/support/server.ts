import { existsSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, vi } from 'vitest';
import { listen } from '../../src/pods/listen.ts';
import { startFirebreak } from './cli.ts';

/** How long a test waits for something that should happen. It only catches hangs. */
export const PATIENCE = { timeout: 60_000, interval: 50 };

/** A real `firebreak serve`, with its own Temporal, in this project. It stops when the test ends. */
export async function serve(root: string, args: string[] = [], env: Record<string, string> = {}) {
  const file = join(root, '.firebreak/server.json');
  rmSync(file, { force: true });
  const process = startFirebreak(root, ['serve', '--port', '0', ...args], env);
  await vi.waitUntil(() => existsSync(file) || process.child.exitCode !== null, PATIENCE);
  if (!existsSync(file)) throw new Error(`serve ended: ${(await process.ended).stderr}`);
  const { url, token } = JSON.parse(readFileSync(file, 'utf8'));
  return { ...process, ...apiOf(url, token) };
}

/** What tests do with a server. */
export function apiOf(url: string, token: string) {
  /** Calls the API, as the local administrator unless another token is given. A body makes it a POST. */
  async function api(path: string, body?: unknown, as: string = token) {
    const response = await fetch(path.startsWith('/') ? url + path : `${url}/api/v1/${path}`, {
      ...(body !== undefined && {
        method: 'POST',
        body: typeof body === 'string' ? body : JSON.stringify(body),
      }),
      headers: { authorization: `Bearer ${as}` },
    });
    return { status: response.status, ...(await response.json()) };
  }

  async function step(id: string, stepId: string) {
    return (await api(`incidents/${id}`)).steps.find((one) => one.id === stepId);
  }

  return {
    url,
    token,
    api,
    step,
    tokenFor: async (name: string, role = 'responder') => (await api('tokens', { name, role })).token,
    async open(runbook: string, inputs = {}, as = token) {
      const opened = await api('incidents', { runbook, inputs }, as);
      expect(opened).toMatchObject({ status: 201 });
      return opened.id;
    },
    /** Waits for a step to reach a state, and gives the step. */
    async reaches(id: string, stepId: string, state: string) {
      await expect.poll(() => step(id, stepId), PATIENCE).toMatchObject({ state });
      return step(id, stepId);
    },
    async decide(id: string, stepId: string, verb: string, body = {}, as = token) {
      const plan = (await step(id, stepId)).plan?.digest;
      return api(`incidents/${id}/steps/${stepId}/${verb}`, { reason: 'Checked.', plan, ...body }, as);
    },
  };
}

/** A real `firebreak worker` beside a `serve --no-worker`. */
export async function startWorker(root: string, env: Record<string, string> = {}) {
  const worker = startFirebreak(root, ['worker'], env);
  await vi.waitUntil(() => worker.output.stdout.includes('ready'), PATIENCE);
  return worker;
}

/** A loopback server that keeps each request. `answer` gives a status, or nothing to close the connection. */
export async function recorder(
  answer = (_request): number | undefined | Promise<number | undefined> => 200,
  onEnd: (close: () => void) => void = onTestFinished,
) {
  const requests = [];
  const server = createServer((incoming, response) => {
    void text(incoming).then(async (body) => {
      const request = { method: incoming.method, path: incoming.url, headers: incoming.headers, body };
      requests.push(request);
      const status = await answer(request);
      return status === undefined ? response.destroy() : response.writeHead(status).end('{}');
    });
  });
  const url = `http://127.0.0.1:${await listen(server, '127.0.0.1', 0)}`;
  onEnd(() => server.close().closeAllConnections());
  return { url, requests };
}
