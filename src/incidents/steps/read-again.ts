import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { write } from '../../store/database.ts';
import { queueSignal } from '../../store/signals.ts';
import { readSteps, updateStep } from '../../store/steps.ts';
import type { StepRow } from '../../store/tables.ts';
import { readIncident, stepOf } from '../incident.ts';
import type { Services } from '../services.ts';
import { isReadAgain } from './ageing.ts';
import { nextMove } from './rules.ts';
import { StepRecord } from './step-record.ts';

const WORKER_PATIENCE_MS = 20_000;
const POLL_MS = 100;

/**
 * Has the proof of each ended step read now, which moves the step if the world has changed. Gives the steps whose
 * proof only a worker can read, and which none has read in time.
 */
export async function readProofsAgain(services: Services, incidentId: string): Promise<string[]> {
  const { store, plugins, bus } = services;
  const incident = await readIncident(store, incidentId);
  if (incident.state !== 'open') return [];
  const ended = (await readSteps(store, incident.id)).filter(
    (row) => hasEnded(row) && isReadAgain(plugins, stepOf(incident, row.id)),
  );
  const forWorkers = new Set<string>();
  await Promise.all(
    ended.map(async (row) => {
      if ((await readAgain(new StepRecord(services, incident, row))) === 'asked-a-worker')
        forWorkers.add(row.id);
    }),
  );
  await write(store, (tx) => queueSignal(tx, incident.id));
  bus.emit('decided', incident.id);

  for (const deadline = performance.now() + WORKER_PATIENCE_MS; ; await sleep(POLL_MS)) {
    const unread = (await readSteps(store, incident.id)).filter(
      (row) => forWorkers.has(row.id) && hasEnded(row) && row.recheck === 'now',
    );
    if (unread.length === 0 || performance.now() > deadline) return unread.map(({ id }) => id);
  }
}

function hasEnded({ state }: StepRow): boolean {
  return state === 'verified' || state === 'unverified';
}

async function readAgain(record: StepRecord): Promise<'asked-a-worker' | undefined> {
  const plan = await record.plan();
  const attempt = (await record.attempts()).at(-1);
  if (!plan || !attempt || (await record.dropIfOutdated(plan))) return undefined;
  if ((await record.action()).verifiesOnWorker && attempt.host !== hostname()) {
    await record.write((tx, row) => updateStep(tx, row, { recheck: 'now' }));
    return 'asked-a-worker';
  }
  const situation = await record.look(plan, attempt, 'applied');
  if (!situation) return undefined;
  const move = nextMove(situation);
  const { reading } = situation;
  // Putting it back is the worker's job.
  await record.move(
    typeof move === 'string' ? { state: 'failed', proof: reading.detail, reading, recheck: 'now' } : move,
    attempt,
  );
  return undefined;
}
