import { z } from 'zod';
import { notOneOf } from '../config/problems.ts';
import { InputError } from '../errors.ts';
import { declared } from '../names.ts';
import type { Inputs } from './incident.ts';
import type { Runbook } from './runbook.ts';

const MAX_CHARACTERS = 4096;
const MAX_VALUES = 100;

/** Inputs as a person or a sender gives them. */
export const GivenInputs = z.record(
  z.string(),
  z.union([z.string(), z.array(z.string())], 'must be text, or a list of it'),
);
export type GivenInputs = z.infer<typeof GivenInputs>;

/** The values of an input that takes many. */
export function valuesIn(text: string): string[] {
  return text.split(/\r\n?|\n/).flatMap((line) => line.trim() || []);
}

/** Every input of the runbook: the given ones, and defaults for the rest. */
export function completeInputs({ name, inputs }: Runbook, given: GivenInputs): Inputs {
  const unknown = Object.keys(given).find((key) => !declared(inputs, key));
  if (unknown !== undefined)
    throw new InputError(`--input ${notOneOf('input', unknown, Object.keys(inputs))}`);
  return Object.fromEntries(
    Object.entries(inputs).map(([key, input]) => {
      const value = textOf(key, [declared(given, key) ?? []].flat(), input.many) || input.default;
      if (value !== undefined) return [key, value];
      const about = input.description ? ` (${input.description})` : '';
      throw new InputError(`${name} needs the input "${key}"${about}.`, {
        hint: `Give it with --input ${key}=VALUE.`,
      });
    }),
  );
}

function textOf(key: string, given: string[], takesMany = false): string {
  // Sorted, so that the same values in another order are the same incident.
  const values = takesMany ? [...new Set(given.flatMap(valuesIn))].toSorted() : [...new Set(given)];
  if (values.length > 1 && !takesMany)
    throw new InputError(
      `The input "${key}" takes one value. To give it several, mark it \`many: true\` in the runbook.`,
    );
  if (values.length > MAX_VALUES)
    throw new InputError(`The input "${key}" has more than the limit of ${MAX_VALUES} values.`);
  if (values.some((value) => value.length > MAX_CHARACTERS || value.includes('\0')))
    throw new InputError(`The input "${key}" has a NUL, or more than the limit of 4,096 characters.`);
  return values.join('\n');
}
