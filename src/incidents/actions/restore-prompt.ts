import { z } from 'zod';
import { Text } from '../../config/fields.ts';
import { connect } from '../../connectors/index.ts';
import { InputError } from '../../errors.ts';
import { EventBuilder } from '../../policy/event-builder.ts';
import { NOTHING_TO_READ } from '../../proof.ts';
import { count } from '../../wording.ts';
import { agentSettings, liveReplicas, namesOf } from '../containment.ts';
import { type Action, AgentArgs, byHand } from './action.ts';

const Args = AgentArgs.extend({
  /** Default: the version before the live one. */
  version: Text.default(''),
});
const Target = z
  .object({ connector: z.string(), name: z.string(), label: z.string(), version: z.string() })
  .nullable();

export const restorePrompt: Action<z.infer<typeof Args>, z.infer<typeof Target>> = {
  Args,
  Target,
  phase: 'roll-back',
  // Langfuse's SDK caches a prompt for 60 s, and serves it once more while it refreshes.
  defaultTimeoutMs: 120_000,
  follows: ['halt-tools'],
  isRepeatable: () => true,

  async plan(context) {
    const { project, args } = context;
    const { prompt } = agentSettings(context, args.agent);
    if (!prompt) return byHand(args.agent, 'prompt', null);
    const prompts = connect(project, 'prompts', prompt.connector);
    const [live, versions] = await Promise.all([prompts.live(prompt), prompts.versions(prompt)]);
    const version = args.version || versions[versions.indexOf(live) - 1];
    if (version === undefined || !versions.includes(version)) {
      throw new InputError(
        `The prompt has no such version to go back to. It has ${versions.join(', ')}, and ${live} is live.`,
      );
    }
    return {
      summary: `Move "${prompt.label}" of the prompt ${prompt.name} from version ${live} to ${version}.`,
      target: { ...prompt, version },
    };
  },

  async apply({ project }, target) {
    if (target) await connect(project, 'prompts', target.connector).makeLive(target, target.version);
  },

  async verify(context, target) {
    if (!target) return NOTHING_TO_READ;
    const { project, keyring, args } = context;
    const live = await connect(project, 'prompts', target.connector).live(target);
    if (live !== target.version)
      return { status: 'refuted', detail: `Version ${live} is live, not ${target.version}.` };

    const reported = new EventBuilder(project.config, keyring).version(live);
    const replicas = await liveReplicas(context, args.agent);
    const stale = replicas.filter((replica) => replica.prompt_version !== reported);
    const label = `Version ${live} is live`;
    if (replicas.length === 0)
      return { status: 'partial', detail: `${label}, and no replica is there to report it.` };
    if (stale.length > 0)
      return { status: 'pending', detail: `${label}, and is not reported by ${namesOf(stale)}.` };
    return { status: 'holds', detail: `${label}, and ${count(replicas.length, 'replica')} reported it.` };
  },
};
