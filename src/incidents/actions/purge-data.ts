import { z } from 'zod';
import { connect } from '../../connectors/index.ts';
import { InputError } from '../../errors.ts';
import { count } from '../../policy/plural.ts';
import { agentSettings } from '../containment.ts';
import { type Action, AgentArgs, allOf, byHand, type Proof } from './action.ts';

const Args = AgentArgs.extend({ subject: z.string() });
const Target = z.object({
  selector: z.object({ subject: z.string(), since: z.number(), until: z.number() }),
  stores: z.array(z.object({ name: z.string(), found: z.int() })),
});

export const purgeData: Action<z.infer<typeof Args>, z.infer<typeof Target>> = {
  Args,
  Target,
  phase: 'roll-back',
  follows: ['halt-tools', 'preserve-evidence'],
  requires: 'preserve-evidence',
  isRepeatable: () => true,

  async plan(context) {
    const { project, incident, args } = context;
    const selector = { subject: args.subject.trim(), since: incident.windowStart, until: Date.now() };
    const names = agentSettings(context, args.agent).stores;
    if (names.length === 0) return byHand(args.agent, 'stores', { selector, stores: [] });
    if (!selector.subject) {
      throw new InputError(
        'The subject is empty, so nothing was purged. Retry the step with `--input NAME=VALUE`.',
      );
    }
    const stores = await Promise.all(
      names.map(async (name) => ({ name, found: await connect(project, 'data', name).count(selector) })),
    );
    const counts = stores.map(({ name, found }) => `${count(found, 'record')} in ${name}`);
    return {
      summary: `Delete what the window holds of the subject: ${counts.join(', ')}.`,
      target: { selector, stores },
    };
  },

  async apply({ project }, { selector, stores }) {
    for (const { name } of stores) {
      const store = connect(project, 'data', name);
      if ((await store.count(selector)) > 0) await store.remove(selector);
    }
  },

  async verify({ project }, { selector, stores }) {
    const proofs = stores.map(async ({ name, found }): Promise<Proof> => {
      const left = await connect(project, 'data', name).count(selector);
      if (left > 0) return { status: 'refuted', detail: `${name}: ${left} left.` };
      return { status: 'holds', detail: `${name}: ${found > 0 ? `${found} gone` : 'nothing matched'}.` };
    });
    return allOf(await Promise.all(proofs));
  },
};
