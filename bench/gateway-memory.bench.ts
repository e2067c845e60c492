import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { request } from 'undici';
import { listen } from '../src/pods/listen.ts';
import { count } from '../src/wording.ts';
import type { Figure } from './figure.ts';
import { freePort, type Rig, withRig } from './gateway/rig.ts';
import { residentMb } from './served.ts';

const BODY_BYTES = 1e9;
const CALLS = Number(process.env.FIREBREAK_BENCH_CALLS ?? 1_000_000);
const WARM_CALLS = CALLS / 5;

/** The gateway's memory under one very large body each way, and over very many calls. */
export async function measure(): Promise<Figure[]> {
  const pay = await freePort();
  return withRig({ pay, shop: pay }, async (rig) => [await largeBodies(rig, pay), await manyCalls(rig, pay)]);
}

function* gigabyte(): Generator<Buffer> {
  const chunk = Buffer.alloc(1e6);
  for (let sent = 0; sent < BODY_BYTES; sent += chunk.length) yield chunk;
}

async function sizeOf(stream: AsyncIterable<Buffer>): Promise<number> {
  let size = 0;
  for await (const chunk of stream) size += chunk.length;
  return size;
}

async function largeBodies(rig: Rig, port: number): Promise<Figure> {
  let received = 0;
  const service = createServer((incoming, response) => {
    void sizeOf(incoming).then((size) => {
      received = size;
      return pipeline(gigabyte, response);
    });
  });
  await listen(service, '127.0.0.1', port);
  const { url, pid } = await rig.gateway();
  const { body } = await request(`${url}/pay/refunds`, { method: 'POST', body: Readable.from(gigabyte()) });
  if ((await sizeOf(body)) !== BODY_BYTES || received !== BODY_BYTES)
    throw new Error('A body did not arrive whole.');
  service.close().closeAllConnections();
  const [, peakKib] = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8')) ?? [];
  return {
    name: 'peak memory with 1 GB sent and 1 GB answered',
    unit: 'MB',
    value: (Number(peakKib) * 1024) / 1e6,
    target: '150 MB',
  };
}

/** Its events go nowhere, since a store would take most of the machine. */
async function manyCalls(rig: Rig, port: number): Promise<Figure> {
  await rig.nginx(port);
  const { url, pid } = await rig.gateway({ FIREBREAK_EVENTS: '/dev/null' });
  let calls = 0;
  const memoryAfter = async (total: number): Promise<number> => {
    for (let round = 0; calls < total; round++)
      calls += (await rig.load(`${url}/pay`, round % 2 === 0 ? 'read' : 'write', 32, 2)).calls;
    return residentMb(pid);
  };
  const baseline = { name: 'after a fifth of them', value: await memoryAfter(WARM_CALLS) };
  return {
    name: `memory after ${count(CALLS, 'call')}`,
    unit: 'MB',
    value: await memoryAfter(CALLS),
    baseline,
    target: 'flat',
  };
}
