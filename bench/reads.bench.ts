import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadProject } from '../src/config/project.ts';
import { readIncident } from '../src/incidents/incident.ts';
import { takeEvidence } from '../src/incidents/take-evidence.ts';
import { isRecord } from '../src/data.ts';
import { LOCAL_ADMIN } from '../src/roles.ts';
import { withScratchFolder } from '../src/pods/scratch.ts';
import { createApp } from '../src/server/app.ts';
import type { Services } from '../src/server/context.ts';
import { openServices } from '../src/server/services.ts';
import { UNIT_MS } from '../src/time.ts';
import type { Figure } from './figure.ts';
import { fill, POLICY } from './history.ts';

const FEW_TRACES = 10_000;
const MANY_TRACES = 100_000;

/** In CPU time, so that a busy machine gives the same figures. */
interface Cost {
  cpuMs: number;
  /** Of the stretches for which the event loop was held: the longest, and the one that 99 in 100 stay under. */
  longestMs: number;
  p99Ms: number;
}

export function measure(): Promise<Figure[]> {
  return withScratchFolder(async (root) => {
    writeFileSync(join(root, 'firebreak.yaml'), JSON.stringify(POLICY));
    const services = await openServices(loadProject(root), join(root, 'log'));
    try {
      return await figuresOf(services);
    } finally {
      await services.close();
    }
  });
}

async function figuresOf(services: Services): Promise<Figure[]> {
  const app = createApp(services);
  async function send(path: string, body?: object): Promise<Response> {
    const init = body && { method: 'POST', body: JSON.stringify(body) };
    const response = await app.request(`/api/v1/${path}`, init, { caller: LOCAL_ADMIN });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return response;
  }
  const read = (path: string, body?: object): Promise<Cost> =>
    costOf(async () => (await send(path, body)).body?.pipeTo(new WritableStream()));

  const now = Date.now();
  await fill(services, now, 0, FEW_TRACES);
  const steps = [{ id: 'review', owner: 'on-call', action: 'review-effects', with: { agent: 'bench' } }];
  const opened: unknown = await (await send('incidents', { runbook: { name: 'bench', steps } })).json();
  const id = isRecord(opened) ? String(opened.id) : '';
  await send(`incidents/${id}/window`, { sinceMs: UNIT_MS.h });
  const [page, effects] = ['traces?purpose=audit', `incidents/${id}/effects`];
  await Promise.all([read(page), read(effects)]);
  const few = { page: await read(page), effects: await read(effects) };

  await fill(services, now, FEW_TRACES, MANY_TRACES);
  globalThis.gc?.();
  const figures = [
    bounded('a page of 50 traces', await read(page), few.page),
    bounded("an hour's effects (3,600 writes)", await read(effects), few.effects),
  ];
  await send(`incidents/${id}/window`, { sinceMs: 30 * UNIT_MS.d });
  const incident = await readIncident(services.store, id);
  return [
    ...figures,
    ...inPieces('effects of 100,000 writes', await read(effects)),
    ...inPieces('their CSV', await read(`${effects}/revealed`)),
    ...inPieces(
      'taking evidence of 100,000 events',
      await costOf(() => takeEvidence(services, incident, 'bench')),
    ),
    ...inPieces('reading that evidence', await read(`incidents/${id}/evidence`)),
    ...inPieces('a page of an export', await read('traces/export?purpose=audit', {})),
    ...inPieces('diagnosis of 1,000,000 events', await read('traces/diagnosis?purpose=audit', {})),
    {
      name: 'peak memory',
      unit: 'MB',
      value: (process.resourceUsage().maxRSS * 1024) / 1e6,
      target: 'under 400 MB',
    },
  ];
}

function bounded(name: string, many: Cost, few: Cost): Figure {
  const baseline = { name: '100,000 events', value: few.cpuMs };
  return {
    name: `${name}, in 1,000,000 events`,
    unit: 'ms',
    value: many.cpuMs,
    baseline,
    target: 'under 300 ms',
  };
}

function inPieces(name: string, { cpuMs, longestMs, p99Ms }: Cost): Figure[] {
  return [
    { name, unit: 's', value: cpuMs / UNIT_MS.s },
    { name: `${name}: p99 hold of the event loop`, unit: 'ms', value: p99Ms, target: 'a few ms' },
    { name: `${name}: longest hold`, unit: 'ms', value: longestMs },
  ];
}

async function costOf(work: () => Promise<unknown>): Promise<Cost> {
  const began = cpuNow();
  const holds: number[] = [];
  let last = { cpu: began, wall: performance.now() };
  let ticker = setImmediate(tick);
  function tick(): void {
    const next = { cpu: cpuNow(), wall: performance.now() };
    // Each overstates a hold: CPU time has the collector's threads in it, and wall time has other processes.
    holds.push(Math.min(next.cpu - last.cpu, next.wall - last.wall));
    last = next;
    clearImmediate(ticker);
    ticker = setImmediate(tick);
  }
  await work();
  tick();
  clearImmediate(ticker);
  holds.sort((a, b) => a - b);
  return {
    cpuMs: last.cpu - began,
    longestMs: holds.at(-1) ?? 0,
    p99Ms: holds[Math.floor(holds.length * 0.99)] ?? 0,
  };
}

function cpuNow(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}
