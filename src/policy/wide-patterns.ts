import type { Pattern } from './pattern.ts';
import type { Policy } from './policy.ts';
import { declaredFields } from './projection.ts';
import type { FieldTypes } from './value-types.ts';

// Each alphabet shows all of its kinds of character early, so a pattern that rejects one does so at once.
const ALPHABETS = [
  'a1b2c3d4e5f6',
  'A1B2C3D4E5F6',
  'q7w2x9k4m',
  'Q7W2X5K4M',
  'aZ3kQ9xT',
  'a-Z_3kQ9',
  'a/Z+3kQ9',
  'qwxkmz',
  'QWXKMZ',
];
const PREFIXES = ['', 'sk-', 'sk-proj-', 'sk-ant-', 'sk_live_', 'ghp_', 'xoxb-', 'hf_', 'AKIA', 'AIza'];
const SHORTEST_KEY = 20;

/** A `pattern` that would let a secret into the store. */
export interface WidePattern {
  /** Where it is in `firebreak.yaml`. */
  path: string;
  message: string;
}

/** Finds patterns that admit text shaped like an API key, by trying such text on each. */
export function widePatterns({ agents, tools }: Pick<Policy, 'agents' | 'tools'>): WidePattern[] {
  const sides: [string, FieldTypes][] = [
    ...Object.entries(agents).flatMap(([name, { input, output }]): [string, FieldTypes][] => [
      [`agents.${name}.input.`, input],
      [`agents.${name}.output.`, output],
    ]),
    ...Object.entries(tools).flatMap(([name, { args, result }]): [string, FieldTypes][] => [
      [`tools.${name}.args.`, args],
      [`tools.${name}.result.`, result],
    ]),
  ];
  return sides
    .flatMap(([prefix, types]) => declaredFields(types, prefix))
    .filter(
      ({ type }) => typeof type === 'object' && 'pattern' in type && admitsKey(type.pattern, type.maxLength),
    )
    .map(({ path }) => ({
      path,
      message: `${path} has a pattern wide enough to admit an API key. Narrow it, set \`maxLength\` below ${SHORTEST_KEY}, or use \`pseudonym\`.`,
    }));
}

function admitsKey(pattern: Pattern, maxLength: number): boolean {
  for (let length = SHORTEST_KEY; length <= maxLength; length++) {
    for (const prefix of PREFIXES) {
      if (ALPHABETS.some((alphabet) => pattern.test(prefix.padEnd(length, alphabet)))) return true;
    }
  }
  return false;
}
