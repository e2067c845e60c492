import { z } from 'zod';
import type { Services } from '../../incidents/services.ts';
import { type Action, defineAction, type Plan, type StepContext } from '../../plugin/action.ts';

export type OwnContext<Args> = StepContext<Args> & Services;

/** An action on Firebreak's own records. No action is handed those, so it closes over them. */
export function ownAction<Args, Target>(
  action: Action<Args, Target, Services>,
): (services: () => Services) => Action<Args, Target> {
  return (services) => {
    const own = <Context>(context: Context): Context & Services => ({ ...services(), ...context });
    const [isOutdated, mustLast] = [action.isOutdated?.bind(action), action.mustLast?.bind(action)];
    return defineAction<Args, Target>({
      quotesArgs: false,
      ...action,
      plan: (context) => action.plan(own(context)),
      apply: (context, target) => action.apply(own(context), target),
      verify: (context, target) => action.verify(own(context), target),
      isOutdated: isOutdated && ((context, target) => isOutdated(own(context), target)),
      mustLast: mustLast && ((context) => mustLast(own(context))),
    });
  };
}

export const AgentArgs = z.strictObject({ agent: z.string().min(1) });
export type AgentArgs = z.infer<typeof AgentArgs>;

/** The plan of a step that has no connector to work with. */
export function byHand<Target>(agent: string, key: string, target: Target): Plan<Target> {
  return {
    summary: `firebreak.yaml gives ${agent} no \`${key}\`, so this is done by hand.`,
    target,
    byHand: true,
  };
}
