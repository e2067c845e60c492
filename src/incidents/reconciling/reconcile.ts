import { z } from 'zod';
import { notOneOf } from '../../config/problems.ts';
import type { Project } from '../../config/project.ts';
import type { ToolConfig } from '../../config/tools.ts';
import type { Counts } from '../../effects/matching.ts';
import { ConflictError, InputError } from '../../errors.ts';
import { declared } from '../../names.ts';
import type { Observation } from '../../proof.ts';
import type { Caller } from '../../roles.ts';
import { addToTimeline } from '../../store/timeline.ts';
import { count } from '../../wording.ts';
import { commitDecision } from '../commit.ts';
import { agentsOf, type Incident } from '../incident.ts';
import { checkOwner, reviewSteps } from '../review.ts';
import type { Services } from '../services.ts';
import { reconcileTool, type ToolReconciliation } from './reconcile-tool.ts';

export const ReconcileRequest = z.object({
  /** Only this tool. Default: each that has `records.url`. */
  tool: z.string().optional(),
  /** The text of an export of that tool's records, to be read in place of the listing. */
  file: z.string().optional(),
  /** When the export was saved. Default: now. */
  savedAt: z.int().min(0).optional(),
});
export type ReconcileRequest = z.infer<typeof ReconcileRequest>;

/** The counts are over all tools, and null if the records of any were cut short. */
export interface Reconciliation extends Record<keyof Counts, number | null> {
  tools: ToolReconciliation[];
  /** False where records were cut short, or seem to lack one. */
  complete: boolean;
  missing: string[];
}

export function listedTools({ config }: Project): [string, ToolConfig][] {
  return Object.entries(config.tools).filter(([, { records }]) => records?.url !== undefined);
}

/** Sets an incident's writes against the records of each tool that lists them. */
export async function reconcileAll(services: Services, incident: Incident): Promise<Reconciliation> {
  const tools: ToolReconciliation[] = [];
  for (const tool of listedTools(services.project)) tools.push(await reconcileTool(services, incident, tool));
  return together(tools);
}

/** A person's request to reconcile. */
export async function reconcile(
  services: Services,
  caller: Caller,
  incident: Incident,
  { tool: name, file, savedAt = Date.now() }: ReconcileRequest,
): Promise<Reconciliation> {
  if (incident.state !== 'open')
    throw new ConflictError(`${incident.id} is ${incident.state}, and takes only notes.`);
  if (agentsOf(incident).length === 0) throw new InputError('No step of the runbook acts on an agent.');
  // An export is its sender's word, and settles writes as a disposition does.
  const reviews = file === undefined ? [] : await reviewSteps(services.store, services.plugins, incident);
  const authority = checkOwner(services, caller, reviews);
  const tools: ToolReconciliation[] = [];
  for (const tool of chosenTools(services.project, name, file !== undefined))
    tools.push(
      await reconcileTool(services, incident, tool, file === undefined ? undefined : { text: file, savedAt }),
    );

  const result = together(tools);
  const { detail, uncovered = [] } = observationOf(result);
  await commitDecision(services, caller, incident.id, 'reconcile', async (tx) => {
    const words = [file !== undefined && 'From an export.', detail, ...uncovered].filter(Boolean).join(' ');
    await addToTimeline(tx, incident.id, { actor: caller.name, kind: 'reconciled', detail: words });
    return authority;
  });
  return result;
}

export function observationOf({ tools, missing }: Pick<Reconciliation, 'tools' | 'missing'>): Observation {
  const seen = tools.flatMap(({ tool, counts }) =>
    counts
      ? `${count(counts.records, 'record')} of ${tool}: ${counts.repeated} repeated, ${counts.unseen} unseen by the guard. ${count(counts.noEffect, 'captured write')} left no record.`
      : [],
  );
  return { status: 'holds', detail: seen.join(' '), uncovered: missing };
}

function chosenTools(project: Project, name: string | undefined, hasFile: boolean): [string, ToolConfig][] {
  const { tools } = project.config;
  if (name === undefined) {
    if (hasFile) throw new InputError('Say whose records the export holds: --tool NAME.');
    const listed = listedTools(project);
    if (listed.length > 0) return listed;
    throw new InputError(
      'No tool in firebreak.yaml has `records.url`. Add it, or give an export of the records, and name its tool.',
    );
  }
  const tool = declared(tools, name);
  if (!tool) throw new InputError(`The request ${notOneOf('tool', name, Object.keys(tools))}`);
  if (tool.effect === 'read' || !tool.identity)
    throw new InputError(`${name} is not a write with an \`identity\`, by which records are matched.`);
  if (!hasFile && tool.records?.url === undefined)
    throw new InputError(`${name} has no \`records.url\`. Add it, or give an export of the records.`);
  return [[name, tool]];
}

function together(tools: ToolReconciliation[]): Reconciliation {
  const sum = (key: keyof Counts): number | null =>
    tools.reduce<number | null>(
      (total, { counts }) => (total === null || !counts ? null : total + counts[key]),
      0,
    );
  const missing = tools.flatMap((tool) => tool.missing);
  return {
    records: sum('records'),
    repeated: sum('repeated'),
    unseen: sum('unseen'),
    noEffect: sum('noEffect'),
    complete: missing.length === 0,
    missing,
    tools,
  };
}
