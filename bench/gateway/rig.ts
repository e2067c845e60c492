// The programs around a gateway that is measured. It needs `nginx` and `wrk` on PATH.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Project } from '../../src/config/project.ts';
import { type Child, startChild } from '../../src/pods/child.ts';
import { CleanUp } from '../../src/pods/clean-up.ts';
import { freeAddress } from '../../src/pods/listen.ts';
import { findProgram } from '../../src/pods/programs.ts';
import { withProject } from '../project.ts';
import { BIN, serve, type Served, until } from '../served.ts';

export const PADDING = 'x'.repeat(1000);

const TOOLS = {
  lookup: { effect: 'read', args: { id: 'pseudonym' }, result: { id: 'pseudonym' } },
  refund: { identity: ['order'], args: { order: 'pseudonym' }, result: { id: 'pseudonym' } },
};

/** Each call is of another order, and ten make a job. */
const script = (call: string): string => `local n = 0
local run = os.time() .. "-"
request = function()
  n = n + 1
  local headers = { ["Content-Type"] = "application/json", ["Firebreak-Work-Id"] = run .. math.floor(n / 10) }
  return ${call}
end
done = function(summary, latency)
  local e = summary.errors
  print(summary.requests, summary.duration, latency:percentile(50), e.connect + e.read + e.write + e.status)
end`;
const SCRIPTS = {
  read: script('wrk.format("GET", wrk.path .. "/orders/o-" .. n, headers)'),
  write: script(
    `wrk.format("POST", wrk.path .. "/refunds", headers, '{"order":"' .. run .. n .. '","note":"${PADDING}"}')`,
  ),
};
export type Kind = keyof typeof SCRIPTS;

export interface Load {
  calls: number;
  perSecond: number;
  medianMs: number;
}

export async function freePort(): Promise<number> {
  return Number((await freeAddress('127.0.0.1', 0)).split(':')[1]);
}

export class Rig {
  readonly served: Served;
  readonly env: Record<string, string>;
  readonly cleanUp = new CleanUp();

  constructor(served: Served) {
    this.served = served;
    this.env = { PATH: process.env.PATH ?? '', FIREBREAK_URL: served.url, FIREBREAK_TOKEN: served.token };
  }

  /** Starts a program, and waits until it listens. */
  async start(port: number, argv: string[], env = this.env): Promise<Child> {
    const child = startChild(argv, { cwd: this.served.root, env });
    this.cleanUp.add(() => child.stop());
    await until(() => {
      const socket = connect(port, '127.0.0.1');
      return once(socket, 'connect').then(
        () => socket.destroy(),
        () => undefined,
      );
    });
    return child;
  }

  async gateway(env = this.env): Promise<{ url: string; pid: number }> {
    const port = await freePort();
    const { pid = NaN } = await this.start(
      port,
      [process.execPath, BIN, 'gateway', 'bot', '--port', String(port)],
      env,
    );
    return { url: `http://127.0.0.1:${port}`, pid };
  }

  /** With no upstream, it is the service: it answers 1 KB of JSON. */
  async nginx(port: number, upstream?: number): Promise<void> {
    const { root } = this.served;
    const [pool, location] = upstream
      ? [
          `upstream service { server 127.0.0.1:${upstream}; keepalive 64; keepalive_requests 100000000; }`,
          'proxy_pass http://service; proxy_http_version 1.1; proxy_set_header Connection "";',
        ]
      : ['', `default_type application/json; return 200 '{"id":"re_1","note":"${PADDING}"}';`];
    const folders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
      (name) => `${name}_temp_path ${root};`,
    );
    const file = join(root, `nginx-${port}.conf`);
    writeFileSync(
      file,
      `daemon off; master_process off; user ${process.env.USER ?? 'root'}; pid ${file}.pid; events {}
      http { access_log off; keepalive_requests 100000000; ${folders.join(' ')} ${pool}
      server { listen 127.0.0.1:${port}; location / { ${location} } } }`,
    );
    await this.start(port, ['nginx', '-e', 'stderr', '-p', root, '-c', file]);
  }

  async load(url: string, kind: Kind, connections: number, seconds: number): Promise<Load> {
    const file = join(this.served.root, `${kind}.lua`);
    writeFileSync(file, SCRIPTS[kind]);
    const { stdout } = await promisify(execFile)('wrk', [
      '-t1',
      `-c${connections}`,
      `-d${seconds}s`,
      '-s',
      file,
      url,
    ]);
    const [calls = NaN, micros = NaN, median = NaN, errors] = (stdout.trim().split('\n').at(-1) ?? '')
      .split('\t')
      .map(Number);
    if (errors !== 0) throw new Error(`${errors} calls to ${url} failed.`);
    return { calls, perSecond: (calls * 1e6) / micros, medianMs: median / 1000 };
  }
}

/** Lends out a real server, for an agent `bot` whose upstreams `pay` and `shop` (MCP) are on these ports. */
export function withRig<T>(ports: { pay: number; shop: number }, use: (rig: Rig) => Promise<T>): Promise<T> {
  const missing = ['nginx', 'wrk'].filter((program) => !findProgram(program, '.'));
  if (missing.length > 0) throw new Error(`Put ${missing.join(' and ')} on PATH.`);
  const upstreams = {
    pay: {
      url: `http://127.0.0.1:${ports.pay}`,
      routes: { 'POST /refunds': 'refund', 'GET /orders/:id': 'lookup' },
    },
    shop: { url: `http://127.0.0.1:${ports.shop}/mcp`, protocol: 'mcp' },
  };
  return withProject({ agents: { bot: { upstreams } }, tools: TOOLS }, async (project: Project) => {
    const rig = new Rig(await serve(project));
    try {
      return await use(rig);
    } finally {
      await rig.cleanUp.run();
      await rig.served.stop();
    }
  });
}
