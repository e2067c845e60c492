import { z } from 'zod';
import { Duration } from '../config/fields.ts';
import { parse, type Parsed } from '../config/problems.ts';
import { Name } from '../names.ts';
import { UNIT_MS } from '../time.ts';
import { type Action, PHASES } from './action.ts';
import { boundedAction } from './bounded-action.ts';
import { boundedConnector } from './bounded-connector.ts';
import type { Connector } from './connector.ts';

export type Definition = Action | Connector;

const hook = <T>(): z.ZodType<T> => z.custom<T>((value) => typeof value === 'function', 'must be a function');
const schema = <T>(): z.ZodType<T> =>
  z.custom<T>(
    (value) => '~standard' in Object(value),
    'must be a Standard Schema, such as one of zod or valibot',
  );
const Flag = z.boolean().optional();
const Timeout = z.string('must be a duration such as 30s or 5m').refine((text) => {
  const { data = 0 } = Duration.safeParse(text);
  return data > 0 && data <= UNIT_MS.d;
}, 'must be a duration such as 30s or 5m, of at most 24h');

const ActionKeys = z.strictObject({
  name: Name,
  args: schema<Action['args']>().optional(),
  target: schema<Action['target']>().optional(),
  repeatable: z
    .union([z.boolean(), hook<Action['repeatable']>()], 'must be true, false or a function')
    .optional(),
  plan: hook<Action['plan']>(),
  apply: hook<Action['apply']>(),
  verify: hook<Action['verify']>(),
  check: hook<Action['check']>().optional(),
  isOutdated: hook<Action['isOutdated']>().optional(),
  mustLast: hook<Action['mustLast']>().optional(),
  traceAttempt: hook<Action['traceAttempt']>().optional(),
  verifiesOnWorker: hook<Action['verifiesOnWorker']>().optional(),
  phase: z.enum(PHASES).optional(),
  timeout: Timeout.optional(),
  follows: z.array(Name).optional(),
  requires: Name.optional(),
  lasts: Flag,
  waitsForProof: Flag,
  contains: Flag,
  endsContainment: Flag,
  reviewsEffects: Flag,
  reversesEffects: Flag,
  purges: Flag,
  changes: z.enum(['credentials', 'prompt']).optional(),
  watchesReplicas: Flag,
  quotesArgs: Flag,
} satisfies Record<keyof Action, z.ZodType>);

const ConnectorKeys = z.strictObject({
  type: Name,
  settings: schema<Connector['settings']>().optional(),
  check: hook<Connector['check']>().optional(),
  switch: hook<Connector['switch']>().optional(),
  issuer: hook<Connector['issuer']>().optional(),
  secret: hook<Connector['secret']>().optional(),
  prompts: hook<Connector['prompts']>().optional(),
  data: hook<Connector['data']>().optional(),
  expiring: hook<Connector['expiring']>().optional(),
  notifier: hook<Connector['notifier']>().optional(),
} satisfies Record<keyof Connector, z.ZodType>);

export function parseAction(value: unknown, path: PropertyKey[]): Parsed<Action> {
  return parse(ActionKeys.transform(boundedAction), value, path);
}

export function parseConnector(value: unknown, path: PropertyKey[]): Parsed<Connector> {
  return parse(ConnectorKeys.transform(boundedConnector), value, path);
}

/** One entry of a plug-in's default export, checked and made safe to call. */
export function parseDefinition(value: unknown, path: PropertyKey[]): Parsed<Definition> {
  return 'type' in Object(value) ? parseConnector(value, path) : parseAction(value, path);
}
