import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import { z } from 'zod';
import { describeSchedule } from '../../chaos/schedule.ts';
import { search } from '../../chaos/search.ts';
import { parseOrThrow } from '../../config/problems.ts';
import { Amendment, type Case, type CaseEvidence } from '../../datasets/case.ts';
import { draftFromSchedule, draftFromTrace, idOf } from '../../datasets/drafts.ts';
import { draftFromEvidence } from '../../datasets/from-evidence.ts';
import { rekeyed } from '../../datasets/rekey.ts';
import { fileCase, readCase } from '../../datasets/review.ts';
import { runCase } from '../../datasets/running/run-case.ts';
import { openScenario, pathInProject, readFinding } from '../../datasets/running/scenario-case.ts';
import { InputError } from '../../errors.ts';
import { TraceId } from '../../policy/event.ts';
import { NOTHING_TO_READ } from '../../proof.ts';
import { readCaseRow } from '../../store/cases.ts';
import { write } from '../../store/database.ts';
import { readEvents } from '../../store/traces.ts';
import { agentSettings } from '../../halts/agents.ts';
import { newRelease, readEvidence, traceInEvidence } from '../../incidents/evidence.ts';
import { AgentArgs, byHand, ownAction, type OwnContext } from './own-action.ts';

const Args = AgentArgs.extend({
  ...Amendment.shape,
  /** A trace that shows the failure, or a saved schedule's file. With neither, the agent's scenario is searched. */
  trace: z.string().optional(),
  schedule: z.string().optional(),
});
type Context = OwnContext<z.infer<typeof Args>>;

const Source = z.object({
  from: z.enum(['trace', 'schedule', 'scenario']),
  name: z.string(),
  faultyRelease: z.string(),
});
type Source = z.infer<typeof Source>;

export const addRegression = ownAction<z.infer<typeof Args>, Source | null>({
  name: 'add-regression',
  args: Args,
  target: Source.nullable(),
  phase: 'follow-up',
  timeout: '5m',
  follows: ['halt-tools', 'preserve-evidence', 'restore-prompt'],
  lasts: false,
  repeatable: true,
  check: ({ trace, schedule }) =>
    trace && schedule ? [['schedule', 'cannot be given with `trace`. Keep one']] : [],

  async plan(context) {
    const { store, incident, args } = context;
    const from = args.trace ? 'trace' : args.schedule ? 'schedule' : 'scenario';
    const name = args.trace || args.schedule || agentSettings(context, args.agent).scenario;
    if (!name) return byHand(args.agent, 'scenario', null);
    const [faultyRelease = ''] = (await readEvidence(store, incident.id, args.agent))?.bundle?.releases ?? [];
    const summary =
      from === 'scenario'
        ? `Search ${name} for the failure, and file the schedule that shows it as a case.`
        : `Check that the ${from} ${name} shows the failure, and file it as a case.`;
    return { summary, target: { from, name, faultyRelease } };
  },

  async apply(context, source) {
    const { store } = context;
    if (!source || (await readCaseRow(store, caseId(context)))) return;
    const draft = { ...(await draftOf(context, source)), id: caseId(context) };
    // A search has just seen its finding fail.
    if (source.from !== 'scenario') await checkThatItFails(context, draft, source);
    await write(store, async (tx) => {
      // A purge may have taken the trace while the case ran.
      const current = source.from === 'trace' ? await draftOf({ ...context, store: tx }, source) : draft;
      await fileCase(tx, { ...current, id: draft.id }, 'firebreak');
    });
  },

  async verify(context, source) {
    if (!source) return NOTHING_TO_READ;
    const { store, project, incident, args } = context;
    const id = caseId(context);
    const row = await readCaseRow(store, id);
    if (!row) return { status: 'refuted', detail: 'No case is filed.' };
    if (row.state === 'withdrawn') return { status: 'partial', detail: `A purge withdrew ${id}.` };

    const { pinned } = await readCase(store, id);
    const filed = `${describe(pinned)} on release ${source.faultyRelease || 'unknown'}`;
    const mended = await newRelease(context, incident, args.agent);
    if (mended === undefined)
      return { status: 'partial', detail: `${filed}. No mended release is live yet.` };
    const { release, uncovered } = mended;
    const { verdict } = await runCase(project, pinned, { release });
    return verdict === 'pass'
      ? { status: 'holds', detail: `${filed}, and passes on ${release}.`, uncovered }
      : { status: 'partial', detail: `${filed}, and its verdict on ${release} is ${verdict}.` };
  },
});

async function draftOf(context: Context, source: Source): Promise<Case> {
  const { project, store, keyring, incident, args } = context;
  const { config } = project;
  const amendment = { ...args, slice: args.slice ?? 'complaint' };
  const evidence: CaseEvidence = { incident: incident.id, release: source.faultyRelease || undefined };
  if (source.from === 'trace') {
    const id = parseOrThrow(TraceId, source.name.toLowerCase(), 'trace');
    const stored = await readEvents(store, { ids: [id] });
    if (stored.length > 0) return draftFromTrace({ config, keyring }, stored, amendment, evidence);
    const held = await traceInEvidence(store, incident.id, id);
    if (held.length > 0) return draftFromEvidence({ config, keyring, store }, held, amendment, evidence);
    throw new InputError('Neither the store nor the evidence has such a trace. Retry the step with another.');
  }

  const file = resolve(project.root, source.name);
  const { invariant, ...run } =
    source.from === 'schedule' ? readFinding(project, file) : await findFailure(context, file, source);
  return draftFromSchedule(config, run, amendment, { ...evidence, invariant });
}

/** It is run re-keyed, as it will be once it is pinned. */
async function checkThatItFails({ project }: Context, draft: Case, { faultyRelease }: Source): Promise<void> {
  const { verdict, reasons } = await runCase(project, rekeyed(draft, randomUUID()), {
    release: faultyRelease,
  });
  if (verdict === 'fail') return;
  const why = reasons.join(' ') || 'Say what the agent must do under `expect`, then retry.';
  throw new InputError(`The case must fail on the faulty agent, and its verdict is ${verdict}. ${why}`);
}

async function findFailure(
  { project, timeoutMs }: Context,
  file: string,
  { name, faultyRelease }: Source,
): Promise<ReturnType<typeof readFinding>> {
  const scenario = openScenario(file, faultyRelease ? { AGENT_RELEASE: faultyRelease } : {});
  const { violations, reason } = await search(scenario, { budgetMs: timeoutMs / 2 });
  const [found] = violations;
  if (!found)
    throw new InputError(
      `The search found no fault that makes ${name} fail. ${reason ?? 'Extend it, then retry.'}`,
    );
  return {
    kind: 'scenario',
    scenario: pathInProject(project, file),
    schedule: [...found.schedule],
    invariant: found.invariant,
  };
}

function describe({ id, run, evidence }: Case): string {
  const how = run.kind === 'replay' ? 'a replay' : describeSchedule(run.schedule);
  return `The case ${id} (${how}) ${evidence.invariant ? `breaks ${evidence.invariant}` : 'fails'}`;
}

function caseId({ incident, stepId }: Context): string {
  return idOf([incident.id, stepId]);
}
