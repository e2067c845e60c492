import { resolve } from 'node:path';
import { z } from 'zod';
import { loadScenarioFile } from '../../chaos/scenario-file.ts';
import { describeInjection, Injection } from '../../chaos/schedule.ts';
import { type Exploration, explore, type ExploreOptions } from '../../chaos/search.ts';
import { InputError } from '../../errors.ts';
import { write } from '../../store/database.ts';
import { agentSettings } from '../containment.ts';
import { newRelease, readEvidence } from '../evidence.ts';
import { type Action, AgentArgs, byHand, NO_PROOF, type StepContext } from './action.ts';

const Target = z.object({ scenario: z.string(), faultyRelease: z.string() }).nullable();
const Candidate = z.object({ invariant: z.string(), schedule: z.array(Injection) });

export const addRegression: Action<AgentArgs, z.infer<typeof Target>> = {
  Args: AgentArgs,
  Target,
  phase: 'follow-up',
  follows: ['halt-tools', 'preserve-evidence', 'restore-prompt'],
  isRepeatable: () => true,

  async plan(context) {
    const { store, incident, args } = context;
    const { scenario } = agentSettings(context, args.agent);
    if (!scenario) return byHand(args.agent, 'scenario', null);
    const [faultyRelease = ''] = (await readEvidence(store, incident.id, args.agent))?.bundle?.releases ?? [];
    return {
      summary: `Search ${scenario} for the failure, and file the schedule that shows it as a case.`,
      target: { scenario, faultyRelease },
    };
  },

  async apply(context, target) {
    if (!target) return;
    const [violation] = (await run(context, target.scenario, target.faultyRelease, { maxFaults: 1 }))
      .violations;
    if (!violation)
      throw new InputError(`No single fault makes ${target.scenario} fail. Extend it, then retry.`);
    const { invariant, schedule } = violation;
    const body = JSON.stringify({
      version: 1,
      incident: context.incident.id,
      ...target,
      invariant,
      schedule,
    });
    await write(context.store, (tx) =>
      tx
        .insertInto('cases')
        .values({ id: caseId(context), state: 'candidate', body, created_at: Date.now() })
        .onConflict((conflict) => conflict.doNothing())
        .execute(),
    );
  },

  async verify(context, target) {
    if (!target) return NO_PROOF;
    const row = await context.store
      .selectFrom('cases')
      .select('body')
      .where('id', '=', caseId(context))
      .executeTakeFirst();
    if (!row?.body) return { status: 'refuted', detail: 'No case is filed.' };
    const { invariant, schedule } = Candidate.parse(JSON.parse(row.body));
    const filed = `The case (${schedule.map(describeInjection).join(', ') || 'no fault'}) breaks ${invariant} on release ${target.faultyRelease || 'unknown'}`;
    const mended = await newRelease(context, context.incident, context.args.agent);
    if (mended === undefined)
      return { status: 'partial', detail: `${filed}. No mended release is live yet.` };
    const { verdict } = await run(context, target.scenario, mended, { saved: [schedule], savedOnly: true });
    return verdict === 'pass'
      ? { status: 'holds', detail: `${filed}, and passes on ${mended}.` }
      : { status: 'partial', detail: `${filed}, and its verdict on ${mended} is ${verdict}.` };
  },
};

function run(
  { project }: StepContext<AgentArgs>,
  scenario: string,
  release: string,
  options: ExploreOptions,
): Promise<Exploration> {
  return explore(
    loadScenarioFile(resolve(project.root, scenario), release ? { AGENT_RELEASE: release } : {}),
    options,
  );
}

function caseId({ incident, stepId }: StepContext<AgentArgs>): string {
  return `${incident.id}.${stepId}`;
}
