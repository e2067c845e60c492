import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import type { IncidentSummary } from '../src/incidents/views.ts';
import type { Child } from '../src/pods/child.ts';
import { type Figure, median } from './figure.ts';
import { type Deployment, withDeployment } from './halt/deployment.ts';
import { until } from './served.ts';

const WARM_UPS = 5;
const RUNS = 20;
/** Lets the workflow of one run end before the next run is timed. */
const QUIET_MS = 150;
const TEN = { ten: { replicas: 10 } };

export async function measure(): Promise<Figure[]> {
  Runtime.install({ logger: new DefaultLogger('ERROR'), shutdownSignals: [] });
  const storm = Object.fromEntries(Array.from({ length: 100 }, (_, n) => [`bot-${n}`, { replicas: 1 }]));
  return [
    ...(await withDeployment({ ...TEN, wounded: { replicas: 10 }, thousand: { replicas: 1000 } }, [], halts)),
    ...(await withDeployment(TEN, ['--no-worker'], withOwnWorkers)),
    ...(await withDeployment(storm, [], (deployment) => storms(deployment, Object.keys(storm)))),
  ];
}

async function halts(deployment: Deployment): Promise<Figure[]> {
  const ten = await besideBareWorkflow(deployment);

  await deployment.replicas('wounded', 9);
  await (await deployment.replicas('wounded', 1, 10)).stop('SIGKILL');
  const oneDeadMs = await timeHalt(deployment, 'wounded', 10);

  await deployment.replicas('thousand', 1000);
  const thousand: number[] = [];
  for (let run = 0; run < 5; run++) {
    await sleep(1500);
    thousand.push(await timeHalt(deployment, 'thousand', 10));
  }
  return [
    {
      name: 'Alert to verified halt, 10 replicas',
      ...ten,
      ratio: 'haltVsBareWorkflow',
      target: 'at most 2×',
    },
    { name: 'The same with one replica dead', unit: 'ms', value: oneDeadMs, target: 'one lease, 5,000 ms' },
    { name: 'The same with 1,000 replicas', unit: 'ms', value: median(thousand) },
  ];
}

async function withOwnWorkers(deployment: Deployment): Promise<Figure[]> {
  const workers = new Set([deployment.worker()]);
  const ten = await besideBareWorkflow(deployment);

  /** The step kills whichever worker runs it. Another is started at that moment, as a supervisor would. */
  async function timeKill(): Promise<number> {
    const id = await deployment.alert('killer', randomUUID());
    const killed: Child = await Promise.race([...workers].map((worker) => worker.ended.then(() => worker)));
    const killedAt = Date.now();
    workers.delete(killed);
    workers.add(deployment.worker());
    return (await until(async () => (await deployment.step(id, 'next'))?.startedAt, 100)) - killedAt;
  }
  const restarted = [await timeKill(), await timeKill(), await timeKill()];
  workers.add(deployment.worker());
  const takenOver: number[] = [];
  for (let run = 0; run < 3; run++) {
    await sleep(2000);
    takenOver.push(await timeKill());
  }
  const target = 'at most 4,000 ms';
  return [
    {
      name: 'Alert to verified halt, 10 replicas, worker in its own process',
      ...ten,
      ratio: 'haltByOwnWorkerVsBareWorkflow',
      target: 'at most 1.5×',
    },
    {
      name: 'Worker killed to next step, a second worker running (worst of 3)',
      unit: 'ms',
      value: Math.max(...takenOver),
      target,
    },
    {
      name: 'Worker killed to next step, the only worker restarted (worst of 3)',
      unit: 'ms',
      value: Math.max(...restarted),
      target,
    },
  ];
}

async function storms(deployment: Deployment, agents: string[]): Promise<Figure[]> {
  const list = async (): Promise<IncidentSummary[]> => (await deployment.api('GET incidents')).incidents;
  let peakKib = 0;
  function weigh(): void {
    const sizes = execFileSync('ps', ['-o', 'rss=', '-p', deployment.pids.join()], { encoding: 'utf8' });
    peakKib = Math.max(
      peakKib,
      sizes.split('\n').reduce((sum, size) => sum + Number(size), 0),
    );
  }

  const copiesMs = await timed(() =>
    Promise.all(Array.from({ length: 1000 }, () => deployment.alert('halt', 'bot-0', 'one'))),
  );
  const fromCopies = (await list()).length;
  weigh();
  const differentMs = await timed(async () => {
    await Promise.all(agents.map((agent) => deployment.alert('whole', agent)));
    await until(async () => {
      weigh();
      return (await list()).every(({ steps, stepsEnded }) => steps === stepsEnded);
    }, 200);
  });
  return [
    { name: 'Incidents from 1,000 copies of one alert', unit: '', value: fromCopies, target: '1' },
    { name: 'Answering those copies', unit: 'ms', value: copiesMs },
    { name: '100 incidents of four steps, until all finish', unit: 'ms', value: differentMs },
    {
      name: 'Peak memory of serve and its Temporal meanwhile',
      unit: 'MB',
      value: (peakKib * 1024) / 1e6,
      target: 'under 1,000 MB',
    },
  ];
}

/** Halts and bare workflows take turns on one Temporal. */
async function besideBareWorkflow(
  deployment: Deployment,
): Promise<Pick<Figure, 'unit' | 'value' | 'baseline'>> {
  const replicas = await deployment.replicas('ten', 10);
  const [connection, native] = await Promise.all([
    Connection.connect({ address: deployment.temporal }),
    NativeConnection.connect({ address: deployment.temporal }),
  ]);
  const { workflow } = new Client({ connection });
  const worker = await Worker.create({
    connection: native,
    taskQueue: 'bare',
    workflowsPath: fileURLToPath(new URL('halt/bare-workflow.js', import.meta.url)),
    activities: { nothing: async () => {} },
  });
  const [bare, halt]: [number[], number[]] = [[], []];
  await worker.runUntil(async () => {
    for (let run = 0; run < WARM_UPS + RUNS; run++) {
      await sleep(QUIET_MS);
      bare.push(await timed(() => workflow.execute('bare', { taskQueue: 'bare', workflowId: randomUUID() })));
      await sleep(QUIET_MS);
      halt.push(await timeHalt(deployment, 'ten', 2));
    }
  });
  await Promise.all([connection.close(), native.close(), replicas.stop()]);
  return {
    unit: 'ms',
    value: median(halt.slice(WARM_UPS)),
    baseline: { name: 'a one-activity workflow', value: median(bare.slice(WARM_UPS)) },
  };
}

/** From sending the webhook until the API says that the step is verified. Then the halt is released. */
async function timeHalt(deployment: Deployment, agent: string, pollMs: number): Promise<number> {
  let id = '';
  const ms = await timed(async () => {
    id = await deployment.alert('halt', agent);
    await until(async () => (await deployment.step(id, 'halt'))?.state === 'verified', pollMs);
  });
  await deployment.api('POST incidents/:id/close', { params: { id }, body: { reason: 'Measured.' } });
  await deployment.api('POST agents/:name/resume', { params: { name: agent }, body: { holder: id } });
  return ms;
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}
