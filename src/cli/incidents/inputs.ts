import { InputError } from '../../errors.ts';

/** The values of `--input name=value`. */
export function parseInputs(pairs: readonly string[] = []): Record<string, string> {
  return Object.fromEntries(
    pairs.map((pair) => {
      const [, name, value] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
      if (name === undefined || value === undefined)
        throw new InputError('--input must read NAME=VALUE, as in --input agent=support-bot.');
      return [name, value];
    }),
  );
}
