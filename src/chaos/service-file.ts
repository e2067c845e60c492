import { z } from 'zod';
import { IdempotencyEntry } from '../../stubs/idempotency.ts';
import { model, scripted } from '../../stubs/model.ts';
import { EnvName } from '../config/fields.ts';
import type { Problem } from '../config/problems.ts';
import { FaultName } from './faults/index.ts';
import { checkRoutes, Routes, toRoutes } from './route-file.ts';
import type { ScenarioService } from './scenario.ts';

const ToolCall = { call: z.string(), args: z.record(z.string(), z.json()).default({}) };

const ScriptedCall = z
  .strictObject({
    ...ToolCall,
    reword: z.string().optional(),
    key: z.string().optional(),
    check: z.strictObject(ToolCall).optional(),
  })
  .refine(
    ({ args, reword, key }) => [reword, key].every((name) => name === undefined || name in args),
    'must name one of its `args` in `reword` and `key`',
  );

export const ScriptStep = z.union(
  [
    ScriptedCall,
    z.strictObject({ together: z.array(ScriptedCall).min(1) }),
    z.strictObject({ say: z.string() }),
  ],
  'must be { call: TOOL, args: {…} }, { together: [calls] } or { say: TEXT }',
);

/** One entry of a scenario's `services`. */
export const ServiceEntry = z.strictObject({
  env: EnvName.optional(),
  origin: z
    .url({ protocol: /^(http|smtp)s?$/, error: 'must be an address such as https://slack.com' })
    .optional(),
  faults: z.array(FaultName).optional(),
  idempotency: IdempotencyEntry.default('none'),
  routes: Routes.default({}),
  /** Makes the service a model that takes these steps in order. */
  script: z.array(ScriptStep).optional(),
});
export type ServiceEntry = z.infer<typeof ServiceEntry>;

export function checkService(name: string, { routes }: ServiceEntry): Problem[] {
  return checkRoutes(['services', name, 'routes'], routes);
}

export function toService({
  env,
  origin,
  faults,
  idempotency,
  routes,
  script,
}: ServiceEntry): ScenarioService {
  return {
    env,
    origin,
    faults,
    idempotency,
    routes: { ...(script && model(scripted(script)).routes), ...toRoutes(routes) },
  };
}
