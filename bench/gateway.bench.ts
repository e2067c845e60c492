import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Client, StreamableHTTPClientTransport, type Transport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { type Figure, median } from './figure.ts';
import { freePort, type Kind, PADDING, type Rig, withRig } from './gateway/rig.ts';
import { BIN, until } from './served.ts';

const CONNECTIONS = 32;
const SECONDS = 3;
const ROUNDS = 5;
const MCP_CALLS = 1000;
const MCP_CALLS_A_TURN = 100;
const NODE = process.execPath;

const beside = (file: string): string => fileURLToPath(new URL(`gateway/${file}`, import.meta.url));

/** What the gateway adds to a call of 1 KB on loopback, while it holds a lease from a real server and records to it. */
export async function measure(): Promise<Figure[]> {
  const ports = { pay: await freePort(), shop: await freePort() };
  return withRig(ports, async (rig) => {
    const [floor, bare] = [await freePort(), await freePort()];
    await rig.nginx(ports.pay);
    await rig.nginx(floor, ports.pay);
    await rig.start(bare, [NODE, beside('bare-proxy.js'), String(bare), String(ports.pay)]);
    const gateway = (await rig.gateway()).url;
    const alone = (await rig.gateway({ FIREBREAK_EVENTS: '/dev/null' })).url;
    const urls = {
      direct: urlOf(ports.pay),
      floor: urlOf(floor),
      bare: urlOf(bare),
      gateway: `${gateway}/pay`,
      alone: `${alone}/pay`,
    };
    const mcp = await overMcp(rig, ports.shop, `${gateway}/shop`);
    return [...(await overHttp(rig, urls, 'read')), ...(await overHttp(rig, urls, 'write')), ...mcp];
  });
}

function urlOf(port: number): string {
  return `http://127.0.0.1:${port}/pay`;
}

type Side = Record<'rates' | 'medianMs', number[]>;

const newSide = (): Side => ({ rates: [], medianMs: [] });

async function overHttp(
  rig: Rig,
  urls: Record<'direct' | 'floor' | 'bare' | 'gateway' | 'alone', string>,
  kind: Kind,
): Promise<Figure[]> {
  const direct = await rig.load(urls.direct, kind, 1, 1);
  const [floor, bare, gateway, alone] = [newSide(), newSide(), newSide(), newSide()];
  // They take turns, and the first round only warms up.
  for (let round = 0; round <= ROUNDS; round++) {
    for (const [url, side] of [
      [urls.floor, floor],
      [urls.bare, bare],
      [urls.gateway, gateway],
      [urls.alone, alone],
    ] as const) {
      const since = Date.now();
      const { perSecond, calls } = await rig.load(url, kind, CONNECTIONS, SECONDS);
      await drained(rig);
      if (side === gateway && (await storedSince(rig, since)) < calls)
        throw new Error('Calls went unrecorded.');
      if (round === 0) continue;
      side.rates.push(perSecond);
      side.medianMs.push((await rig.load(url, kind, 1, 1)).medianMs);
      await drained(rig);
    }
  }
  const added = ({ medianMs }: Side): number => median(medianMs) - direct.medianMs;
  const baseline = (value: number): Figure['baseline'] => ({ name: 'a bare Node proxy', value });
  return [
    {
      name: `${kind}s through the gateway`,
      unit: 'a second',
      value: median(gateway.rates),
      baseline: baseline(median(bare.rates)),
      target: '0.7×',
    },
    {
      name: `${kind}s through a gateway with no server beside it`,
      unit: 'a second',
      value: median(alone.rates),
      baseline: baseline(median(bare.rates)),
    },
    { name: `${kind}s through nginx`, unit: 'a second', value: median(floor.rates) },
    {
      name: `added to a ${kind} at the median`,
      unit: 'ms',
      value: added(gateway),
      baseline: baseline(added(bare)),
      target: '1 ms',
    },
    { name: `added to a ${kind} by nginx`, unit: 'ms', value: added(floor) },
  ];
}

/** Waits until the server has stored what the last load left, so that the next does not pay for it. */
async function drained({ served }: Rig): Promise<void> {
  let before = '';
  await until(async () => {
    const newest = JSON.stringify(
      await served.api('GET traces', { query: { limit: 1, purpose: 'debugging' } }),
    );
    const isStill = newest === before;
    before = newest;
    return isStill;
  }, 300);
}

/** A gateway that lost events would be the quicker for it. */
async function storedSince({ served }: Rig, since: number): Promise<number> {
  const { traces } = await served.api('GET traces', {
    query: { limit: 100_000, since, purpose: 'debugging' },
  });
  return traces.reduce((sum, { events }) => sum + events, 0);
}

async function overMcp(rig: Rig, port: number, gateway: string): Promise<Figure[]> {
  const server = [NODE, beside('mcp-server.js')];
  await rig.start(port, [...server, String(port)]);
  const proxied = await freePort();
  const bin = join(dirname(createRequire(import.meta.url).resolve('mcp-proxy')), 'bin/mcp-proxy.mjs');
  await rig.start(proxied, [NODE, bin, '--host', '127.0.0.1', '--port', String(proxied), '--', ...server]);
  const http = (url: string): Transport => new StreamableHTTPClientTransport(new URL(url));
  const stdio = (args: string[]): Transport =>
    new StdioClientTransport({ command: NODE, args, cwd: rig.served.root, env: rig.env, stderr: 'ignore' });
  const [theirs = NaN, overHttpMs = NaN, overStdioMs = NaN, directMs = NaN] = await medianCallMs([
    http(`http://127.0.0.1:${proxied}/mcp`),
    http(gateway),
    stdio([BIN, 'gateway', 'bot', '--', ...server]),
    http(`http://127.0.0.1:${port}/mcp`),
  ]);
  const rest = { unit: 'ms', baseline: { name: 'mcp-proxy, HTTP to stdio', value: theirs }, target: '1×' };
  return [
    { name: 'an MCP write through the gateway, HTTP to HTTP', value: overHttpMs, ...rest },
    { name: 'an MCP write through the gateway, stdio to stdio', value: overStdioMs, ...rest },
    { name: 'an MCP write over HTTP with no proxy', unit: 'ms', value: directMs },
  ];
}

/** They take turns, and the first half of the calls warms them up. */
async function medianCallMs(transports: Transport[]): Promise<number[]> {
  const sides: { client: Client; times: number[] }[] = [];
  for (const transport of transports) {
    const client = new Client({ name: 'bench', version: '1' });
    await client.connect(transport);
    sides.push({ client, times: [] });
  }
  for (let done = 0; done < 2 * MCP_CALLS; done += MCP_CALLS_A_TURN) {
    for (const { client, times } of sides) {
      for (let call = done; call < done + MCP_CALLS_A_TURN; call++) {
        const began = performance.now();
        const params = {
          name: 'refund',
          arguments: { order: `o-${call}`, note: PADDING },
          _meta: { work_id: `${began}` },
        };
        if ((await client.callTool(params)).isError) throw new Error('An MCP call failed.');
        times.push(performance.now() - began);
      }
    }
  }
  await Promise.all(sides.map(({ client }) => client.close()));
  return sides.map(({ times }) => median(times.slice(MCP_CALLS)));
}
