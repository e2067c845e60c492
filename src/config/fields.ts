import { z } from 'zod';

export { Duration } from '../duration.ts';

export const FormatVersion = z.literal(1, 'must be 1, the only version that this Firebreak reads').default(1);

/** Text that YAML may have read as a number or a boolean, as in `[sleep, 5]`. */
export const Text = z.union([z.string(), z.number(), z.boolean()], 'must be text').transform(String);

/** A program and its arguments. */
export const Argv = z
  .array(Text, 'must be a list of a program and its arguments, such as [python3, agent.py]')
  .min(1, 'must name a program');

export const Path = z.string().min(1);

export const EnvName = z.string().regex(/^[A-Za-z_]\w*$/, 'must be the name of an environment variable');

export const Url = z.url({ protocol: /^https?$/, error: 'must be an http or https address' });
