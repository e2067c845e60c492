// Where the store has an incident's steps, in the words that its workflows go by. None of it was typed by a person.
import { readPendingNotices } from '../../store/notices.ts';
import { readSteps } from '../../store/steps.ts';
import type { IncidentState, StepRow, StepState } from '../../store/tables.ts';
import { awaitedBy, needsPerson, readIncidentRow, runbookOf } from '../incident.ts';
import type { Step } from '../runbook.ts';
import type { Services } from '../services.ts';
import { escalatesInMs } from './escalation.ts';

export interface StepKey {
  incident: string;
  step: string;
}

export type Stage = 'plan' | 'approval' | 'apply' | 'verify' | 'watch-halt' | 'recheck' | 'owner' | 'end';

export interface Position {
  next: Stage;
  state: StepState;
  /** It changes whenever a workflow that waits here should stop waiting. */
  mark: string;
  escalateInMs: number | null;
}

export interface Outline {
  state: IncidentState;
  /** `awaits`: the steps that must end before this one begins. */
  steps: (Position & { id: string; action: string; awaits: string[] })[];
  /** The ids of those that are yet to be delivered. */
  notices: string[];
}

export async function readOutline(services: Services, id: string): Promise<Outline> {
  const { store } = services;
  const incident = await readIncidentRow(store, id);
  const { state } = incident;
  const runbook = runbookOf(incident);
  const rows = await readSteps(store, id);
  return {
    state,
    steps: runbook.steps.flatMap((step) =>
      rows
        .filter((row) => row.id === step.id)
        .map((row) => ({
          id: step.id,
          action: step.action,
          awaits: awaitedBy(runbook, row, rows),
          ...positionOf(services, state, step, row),
        })),
    ),
    notices: state === 'open' ? (await readPendingNotices(store, id)).map((notice) => notice.id) : [],
  };
}

export function positionOf(
  { plugins }: Services,
  incident: IncidentState,
  step: Step,
  row: StepRow,
): Position {
  const next =
    incident === 'open' ? nextStage(row, plugins.action(step.action).mustLast !== undefined) : 'end';
  return {
    next,
    state: row.state,
    mark: [next, row.state, row.turn, row.asked_at].join(' '),
    escalateInMs: escalatesInMs(row),
  };
}

function nextStage({ state, recheck, waiting_for }: StepRow, mustLast: boolean): Stage {
  if (recheck === 'now') return 'plan';
  if (recheck === 'later') return mustLast ? 'watch-halt' : 'recheck';
  if (waiting_for === 'approval') return 'approval';
  return needsPerson(state) ? 'owner' : 'end';
}
