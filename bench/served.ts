import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import type { Project } from '../src/config/project.ts';
import type { ServerAddress } from '../src/guard/server.ts';
import { startChild } from '../src/pods/child.ts';
import { killGroupOnExit, reap } from '../src/pods/groups.ts';
import type { ApiClient } from '../src/server/api-client.ts';
import { httpClient } from '../src/server/http-client.ts';
import { readServerFile } from '../src/server/server-file.ts';
import { recordedDevServer } from '../src/server/temporal/dev-server.ts';

export const BIN = fileURLToPath(new URL('../src/cli/main.js', import.meta.url));
const PATIENCE_MS = 600_000;

/** A real `firebreak serve`. */
export interface Served extends ServerAddress {
  root: string;
  api: ApiClient;
  pid: number;
  temporal: { pid: number; address: string };
  /** Runs a command as the local administrator. Any exit but 0 or a finding's 1 throws. */
  cli(...args: string[]): Promise<void>;
  /** Reads an answer of the API to its end, and keeps none of it. */
  download(path: string): Promise<void>;
  post(path: string, body: string | Buffer, headers: Record<string, string>, status: number): Promise<void>;
  stop(): Promise<void>;
}

export async function serve(project: Project, flags: string[] = ['--port', '0']): Promise<Served> {
  const { root } = project;
  let said = '';
  const child = startChild([process.execPath, BIN, 'serve', ...flags], {
    cwd: root,
    onOutput: (text) => (said += text),
  });
  const { url, token } = await until(() => {
    if (child.process.exitCode !== null) throw new Error(`serve did not start: ${said}`);
    return readServerFile(project);
  });
  const temporal = await until(() => recordedDevServer(project));
  // Ctrl-C kills `serve` outright, which would leave its Temporal running.
  killGroupOnExit(temporal.pid);
  return {
    root,
    url,
    token,
    temporal,
    api: httpClient({ url, token }),
    pid: child.pid ?? NaN,
    async cli(...args) {
      const ending = await startChild([process.execPath, BIN, ...args], {
        cwd: root,
        stdio: ['ignore', 'ignore', 'inherit'],
      }).ended;
      if (ending.kind !== 'exited' || ending.code > 1) throw new Error(`firebreak ${args.join(' ')} failed.`);
    },
    async download(path) {
      const response = await fetch(`${url}/api/v1/${path}`, {
        headers: { authorization: `Bearer ${token}` },
      });
      if (!response.ok) throw new Error(`${path} answered ${response.status}.`);
      await response.body?.pipeTo(new WritableStream());
    },
    async post(path, body, headers, status) {
      const response = await fetch(url + path, {
        method: 'POST',
        body,
        headers: { authorization: `Bearer ${token}`, origin: url, ...headers },
      });
      await response.arrayBuffer();
      if (response.status !== status) throw new Error(`${path} answered ${response.status}.`);
    },
    // A `serve` that still ran would start another Temporal.
    stop: () => child.stop().then(() => reap(temporal.pid)),
  };
}

/** What some processes hold in memory now, together. */
export async function residentMb(...pids: number[]): Promise<number> {
  const { stdout } = await promisify(execFile)('ps', ['-o', 'rss=', '-p', pids.join()]);
  return stdout.split('\n').reduce((sum, kib) => sum + (Number(kib) * 1024) / 1e6, 0);
}

export async function until<T>(look: () => T | Promise<T>, everyMs = 20): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(everyMs)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`This did not happen in time: ${look.toString()}`);
}
