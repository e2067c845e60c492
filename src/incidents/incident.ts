import { z } from 'zod';
import { NotFoundError } from '../errors.ts';
import { mapText } from '../data.ts';
import { declared, suggest } from '../names.ts';
import type { Store } from '../store/database.ts';
import { readErasable } from '../store/erasables.ts';
import { findIncident } from '../store/incidents.ts';
import type { IncidentRow, IncidentState, StepRow, StepState } from '../store/tables.ts';
import { Runbook, type Step } from './runbook.ts';
import { fill } from '../template.ts';

export const Inputs = z.record(z.string(), z.string());
export type Inputs = z.infer<typeof Inputs>;

/** One run of a runbook. */
export interface Incident {
  id: string;
  state: IncidentState;
  /** As it was when the incident opened. */
  runbook: Runbook;
  inputs: Inputs;
  startedBy: string;
  openedAt: number;
  endedAt: number | null;
  windowStart: number;
  windowEnd: number | null;
}

export async function readIncidentRow(store: Store, id: string): Promise<IncidentRow> {
  const row = await findIncident(store, 'id', id.toLowerCase());
  if (row) return row;
  throw new NotFoundError('There is no incident with that id.', {
    hint: '`firebreak incident list` shows the ids.',
  });
}

export async function readIncident(store: Store, id: string): Promise<Incident> {
  const row = await readIncidentRow(store, id);
  return {
    id: row.id,
    state: row.state,
    runbook: runbookOf(row),
    inputs: (await readErasable(store, row.inputs_id, Inputs)) ?? {},
    startedBy: row.started_by,
    openedAt: row.opened_at,
    endedAt: row.ended_at,
    windowStart: row.window_start,
    windowEnd: row.window_end,
  };
}

export function runbookOf(row: Pick<IncidentRow, 'runbook'>): Runbook {
  return Runbook.parse(JSON.parse(row.runbook));
}

export function stepOf({ runbook }: Incident, id: string): Step {
  const step = runbook.steps.find((candidate) => candidate.id === id);
  if (step) return step;
  throw new NotFoundError(
    `The incident has no such step. ${suggest(
      id,
      runbook.steps.map((known) => known.id),
    )}`,
  );
}

/** What people call a step. */
export function titleOf({ title, id }: Step): string {
  return title ?? id;
}

/** Whether a step in this state lets the steps that need it go ahead. */
export function satisfies(state: StepState): boolean {
  return state === 'verified' || state === 'unverified' || state === 'skipped';
}

/** The steps that must end before this one begins. A step that was skipped early passes its own needs on. */
export function awaitedBy(
  { steps }: Runbook,
  row: Pick<StepRow, 'id' | 'state'>,
  rows: readonly Pick<StepRow, 'id' | 'state'>[],
): string[] {
  // A step that has begun is not held back if one before it loses its proof.
  if (row.state !== 'pending') return [];
  const stateOf = (id: string): StepState => rows.find((other) => other.id === id)?.state ?? 'pending';
  const needsOf = (id: string): string[] => steps.find((step) => step.id === id)?.needs ?? [];
  const needs = new Set(needsOf(row.id));
  for (const id of needs) if (stateOf(id) === 'skipped') for (const need of needsOf(id)) needs.add(need);
  return [...needs].filter((id) => !satisfies(stateOf(id)));
}

/** Whether a step in this state goes no further until a person acts. */
export function needsPerson(state: StepState): boolean {
  return state === 'waiting' || state === 'unknown' || state === 'failed';
}

/** A step's `with`, filled in. A value that lands in an address is encoded, so it stays one part of it. */
export function filledArgs({ id, inputs }: Pick<Incident, 'id' | 'inputs'>, args: unknown): unknown {
  return mapText(args, (text, path) =>
    fill(text, (reference) => {
      const value =
        reference === 'incident.id' ? id : (declared(inputs, reference.slice('inputs.'.length)) ?? '');
      return path.at(-1) === 'url' && !path.includes('body') ? encodeURIComponent(value) : value;
    }),
  );
}

/** The agent that a step acts on, if it names one. */
export function agentOf(incident: Pick<Incident, 'id' | 'inputs'>, step: Step): string | undefined {
  const agent = filledArgs(incident, step.with.agent);
  return typeof agent === 'string' ? agent : undefined;
}

export function agentsOf(incident: Pick<Incident, 'id' | 'inputs' | 'runbook'>): string[] {
  return [...new Set(incident.runbook.steps.flatMap((step) => agentOf(incident, step) ?? []))];
}
