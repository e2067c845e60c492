import { setTimeout as sleep } from 'node:timers/promises';
import { satisfies } from '../../incidents/incident.ts';
import type { IncidentView } from '../../incidents/views.ts';
import type { ApiClient } from '../../server/api-client.ts';
import { interrupted } from '../interrupt.ts';
import { columns, EXIT, type JsonFlag, print, tell } from '../output.ts';
import { describeAsk, describeIncident, stepRow } from './describe.ts';

const POLL_MS = 100;

/** Tells each change of an incident's steps, until all have ended or only failed ones hold the rest up. */
export async function follow(api: ApiClient, id: string, flags: JsonFlag): Promise<void> {
  const stopping = interrupted();
  const told = new Map<string, string>();
  for (;;) {
    const view = await api('GET incidents/:id', { params: { id } });
    const lines = columns(view.steps.map(stepRow));
    for (const [index, step] of view.steps.entries()) {
      const standing = `${step.state} ${step.waitingFor}`;
      if (step.state === 'pending' || told.get(step.id) === standing) continue;
      told.set(step.id, standing);
      tell([lines[index], ...(step.state === 'waiting' ? describeAsk(view, step).slice(1) : [])].join('\n'));
    }

    const code = exitCodeOf(view) ?? (await Promise.race([stopping, sleep(POLL_MS)]));
    if (code === undefined) continue;
    print(flags, view, () => ['', ...describeIncident(view)]);
    process.exitCode = code;
    return;
  }
}

function exitCodeOf({ state, steps }: IncidentView): number | undefined {
  if (state === 'cancelled') return EXIT.inconclusive;
  const isMoving = steps.some(
    (step) =>
      step.state === 'running' ||
      step.state === 'waiting' ||
      (step.state === 'pending' && step.awaits.length === 0),
  );
  if (isMoving) return undefined;
  if (steps.some((step) => step.state === 'failed')) return EXIT.fail;
  return steps.every((step) => satisfies(step.state) && !isHaltInDoubt(step)) ? EXIT.pass : EXIT.inconclusive;
}

/** As for `firebreak halt`, exit 0 must not be heard as "it is stopped" while a replica may be writing. */
function isHaltInDoubt({ phase, state, uncovered }: IncidentView['steps'][number]): boolean {
  return phase === 'contain' && state === 'unverified' && uncovered.length > 0;
}
