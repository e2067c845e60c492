import { z } from 'zod';
import { Argv } from '../../config/fields.ts';
import { allOf, type Observation } from '../../proof.ts';
import { agentSettings } from '../../halts/agents.ts';
import { newRelease, readEvidence } from '../../incidents/evidence.ts';
import { valuesIn } from '../../incidents/inputs.ts';
import { ownAction, type OwnContext } from './own-action.ts';
import { checkCommand, commandProof } from './programs.ts';

const Args = z.strictObject({
  verify: Argv.optional(),
  cwd: z.string().min(1).optional(),
  /** An agent. The proof is that all its live replicas report one release that the evidence does not have. */
  deploys: z.string().min(1).optional(),
  /** The proof is a record about the subject in the agent's `outreach` store, made during the incident. */
  tells: z.strictObject({ agent: z.string().min(1), subject: z.string() }).optional(),
});
type Args = z.infer<typeof Args>;

export const manual = ownAction<Args, null>({
  name: 'manual',
  args: Args,
  target: z.null(),
  phase: 'follow-up',
  watchesReplicas: true,
  verifiesOnWorker: ({ verify }) => verify !== undefined,
  check: ({ verify, cwd }, { root }) => checkCommand('verify', verify, cwd, root),
  plan: async () => ({ summary: 'The owner does this, then marks it done.', target: null, byHand: true }),
  apply: async () => {},

  async verify(context) {
    const { verify, deploys, tells } = context.args;
    return allOf([
      ...(verify ? [await commandProof(context, verify)] : []),
      ...(deploys ? [await deployProof(context, deploys)] : []),
      ...(tells ? [await outreachProof(context, tells)] : []),
    ]);
  },
});

async function deployProof(context: OwnContext<Args>, agent: string): Promise<Observation> {
  if (!(await readEvidence(context.store, context.incident.id, agent))?.bundle?.releases.length) {
    return {
      status: 'none',
      detail: 'The evidence names no release to compare with. Set AGENT_RELEASE in the agent.',
    };
  }
  const live = await newRelease(context, context.incident, agent);
  return live === undefined
    ? { status: 'pending', detail: 'The live replicas do not all report one new release.' }
    : {
        status: 'holds',
        detail: `Every live replica reports the new release ${live.release}.`,
        uncovered: live.uncovered,
      };
}

async function outreachProof(
  context: OwnContext<Args>,
  { agent, subject }: NonNullable<Args['tells']>,
): Promise<Observation> {
  const { outreach } = agentSettings(context, agent);
  if (!outreach || !subject.trim())
    return { status: 'none', detail: 'There is no `outreach` store or no subject to look for.' };
  const store = context.connect('data', outreach);
  const subjects = valuesIn(subject);
  let untold = 0;
  for (const one of subjects)
    if ((await store.count({ subject: one, since: context.incident.openedAt, until: Date.now() })) === 0)
      untold++;
  const whom = (some: string): string =>
    subjects.length === 1 ? 'the subject' : `${some} of ${subjects.length} subjects`;
  return untold === 0
    ? { status: 'holds', detail: `${outreach} holds a message to ${whom('each')}.` }
    : {
        status: 'pending',
        detail: `${outreach} holds no message to ${whom(String(untold))} since the incident opened.`,
      };
}
