import { z } from 'zod';
import { Text } from '../../config/fields.ts';
import { InputError } from '../../errors.ts';
import { agentSettings } from '../../halts/agents.ts';
import { currentReplicas, holdsLease, namesOf, unheardOf } from '../../halts/replicas.ts';
import { EventBuilder } from '../../policy/event-builder.ts';
import { NOTHING_TO_READ, type Observation } from '../../proof.ts';
import { write } from '../../store/database.ts';
import type { ReplicaRow } from '../../store/halt-tables.ts';
import { addRollback, promptVersionsNear, readRollbacks } from '../../store/rollbacks.ts';
import type { RollbackRow } from '../../store/tables.ts';
import { UNIT_MS } from '../../time.ts';
import { count } from '../../wording.ts';
import { AgentArgs, byHand, ownAction, type OwnContext } from './own-action.ts';

/** A change this long before the window starts may still be the incident's cause. */
const NEAR_WINDOW_MS = UNIT_MS.h;

const Args = AgentArgs.extend({
  /** Default: the newest version before the live one that no incident has rolled back. */
  version: Text.default(''),
});
type Context = OwnContext<z.infer<typeof Args>>;

const Prompt = z.object({ connector: z.string(), name: z.string(), label: z.string() });
type Prompt = z.infer<typeof Prompt>;
/** `from` was live when the plan was made. A plan that release 0.1 stored lacks it. */
const Target = Prompt.extend({ version: z.string(), from: z.string().optional() });
type Target = z.infer<typeof Target>;

export const restorePrompt = ownAction<z.infer<typeof Args>, Target | null>({
  name: 'restore-prompt',
  args: Args,
  target: Target.nullable(),
  phase: 'roll-back',
  changes: 'prompt',
  watchesReplicas: true,
  // Langfuse's SDK caches a prompt for 60 s, and serves it once more while it refreshes.
  timeout: '2m',
  follows: ['halt-tools'],
  repeatable: true,

  async plan(context) {
    const { args } = context;
    const { prompt } = agentSettings(context, args.agent);
    if (!prompt) return byHand(args.agent, 'prompt', null);
    const history = await readHistory(context, prompt);
    const { live, versions, withdrawnBy } = history;
    const earlier = versions.slice(0, Math.max(0, versions.indexOf(live)));
    const version = args.version || earlier.findLast((one) => !withdrawnBy(one));
    if (version === undefined || !versions.includes(version)) {
      const all = versions.map((one) => (withdrawnBy(one) ? `${one} (rolled back)` : one));
      throw new InputError(
        `The prompt has no such version to go back to. It has ${all.join(', ')}, and ${live} is live.`,
      );
    }
    if (withdrawnBy(version))
      throw new InputError(
        `${withdrawnBy(version)} rolled version ${version} back, so no incident restores it. Name another.`,
      );

    const whyAsk = args.version ? undefined : await reasonToAsk(context, prompt, history);
    const move = `Move "${prompt.label}" of the prompt ${prompt.name} from version ${live} to ${version}.`;
    return {
      summary: whyAsk ? `${move} ${whyAsk} If the prompt is not the cause, skip this step.` : move,
      target: { ...prompt, version, from: live },
      needsApproval: whyAsk !== undefined,
    };
  },

  async apply(context, target) {
    if (!target) return;
    const { store, incident } = context;
    const { connector, name: prompt, version } = target;
    const { live, withdrawnBy } = await readHistory(context, target);
    if (live === version) return;
    if (withdrawnBy(version) || (live !== (target.from ?? live) && !withdrawnBy(live)))
      throw new InputError(
        `The prompt has changed since the plan was made, and version ${live} is live. Skip this step, or move the label by hand.`,
      );
    // On record first, so that no crash can leave a rollback that a later incident does not know of.
    await write(store, (tx) =>
      addRollback(tx, { connector, prompt, withdrawn: live, restored: version, incident_id: incident.id }),
    );
    await context.connect('prompts', connector).makeLive(target, version);
  },

  async verify(context, target) {
    if (!target) return NOTHING_TO_READ;
    const { live, versions, rollbacks, withdrawnBy } = await readHistory(context, target);
    const own = rollbacks.find(({ incident_id }) => incident_id === context.incident.id);
    // A fix that was shipped afterwards keeps the bad version out as well as the old one does.
    const isSuperseded =
      own !== undefined && !withdrawnBy(live) && versions.indexOf(live) > versions.indexOf(own.withdrawn);
    if (live !== target.version && !isSuperseded)
      return { status: 'refuted', detail: `Version ${live} is live, not ${target.version}.` };
    const label =
      isSuperseded && live !== target.version
        ? `Version ${live} has replaced the restored ${target.version}`
        : `Version ${live} is live`;
    return observeReplicas(context, label, [live, target.version]);
  },
});

interface History {
  live: string;
  /** Oldest first. */
  versions: string[];
  rollbacks: RollbackRow[];
  /** The incident that rolled this version back, if one did. */
  withdrawnBy: (version: string) => string | undefined;
}

async function readHistory({ connect, store }: Context, prompt: Prompt): Promise<History> {
  const prompts = connect('prompts', prompt.connector);
  const [live, versions] = await Promise.all([prompts.live(prompt), prompts.versions(prompt)]);
  const rollbacks = await readRollbacks(store, prompt.connector, prompt.name);
  return {
    live,
    versions,
    rollbacks,
    withdrawnBy: (version) => rollbacks.find(({ withdrawn }) => withdrawn === version)?.incident_id,
  };
}

/** Why the live version may be innocent, in which case the owner is asked. */
async function reasonToAsk(context: Context, prompt: Prompt, history: History): Promise<string | undefined> {
  const { live, rollbacks, withdrawnBy } = history;
  if (withdrawnBy(live)) return undefined;
  const rollback = rollbacks.find(({ restored }) => restored === live);
  if (rollback) return `${rollback.incident_id} has already gone back to version ${live}.`;
  return (await hasChangedLately(context, prompt, live))
    ? undefined
    : 'Nothing shows that the prompt changed in or near the window.';
}

/** What the agent ran outranks the store's date, which a checkout or an edit of another field moves too. */
async function hasChangedLately(context: Context, prompt: Prompt, live: string): Promise<boolean> {
  const { store, incident, args } = context;
  const since = incident.windowStart - NEAR_WINDOW_MS;
  const reported = asReported(context, live);
  if ((await promptVersionsNear(store, args.agent, 'after', since)).some((one) => one !== reported))
    return true;
  if ((await promptVersionsNear(store, args.agent, 'before', since)).some((one) => one === reported))
    return false;
  return ((await context.connect('prompts', prompt.connector).changedAt?.(prompt)) ?? -Infinity) >= since;
}

async function observeReplicas(context: Context, label: string, sound: string[]): Promise<Observation> {
  const allowed = new Set(sound.map((version) => asReported(context, version)));
  const isStale = (replica: ReplicaRow): boolean => versionsOf(replica).some((one) => !allowed.has(one));
  const all = await currentReplicas(context.leases, context.args.agent);
  const live = all.filter(holdsLease);
  if (live.some(isStale))
    return {
      status: 'pending',
      detail: `${label}, and is not reported by ${namesOf(live.filter(isStale))}.`,
    };
  const { replicas: expected } = agentSettings(context, context.args.agent);
  return {
    status: 'holds',
    detail: `${label}, and ${count(live.length, 'replica')} reported it.`,
    uncovered: unheardOf(context.args.agent, expected, all, isStale),
  };
}

/** Under a canary, a replica runs several. */
function versionsOf({ prompt_version, prompt_versions }: ReplicaRow): string[] {
  return prompt_versions === null
    ? [prompt_version ?? '']
    : z.array(z.string()).parse(JSON.parse(prompt_versions));
}

function asReported({ project, keyring }: Context, version: string): string | undefined {
  return new EventBuilder(project.config, keyring).version(version);
}
