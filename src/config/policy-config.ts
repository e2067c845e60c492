import { distance } from 'fastest-levenshtein';
import { z } from 'zod';
import { isRecord } from '../data.ts';
import { Name } from '../names.ts';
import { AgentPolicy, ToolPolicy } from '../policy/policy.ts';
import { FormatVersion } from './fields.ts';
import { type Problem, problem } from './problems.ts';
import { configFileOf, findProject, type ProjectFolder } from './project-folder.ts';
import { Secret } from './secrets.ts';
import { readYamlFile } from './yaml-file.ts';

const Label = z.string().min(1).max(128);

/** The part of `firebreak.yaml` that a guard reads. Other keys pass unread, so a newer file stops no agent. */
export const PolicyConfig = z.looseObject({
  version: FormatVersion,
  agents: z.record(Name, AgentPolicy.loose()).default({}),
  tools: z.record(Label, ToolPolicy).default({}),
  models: z.array(Label).default([]),
  stages: z.array(Label).default([]),
  pseudonymKeys: z.array(Secret).min(1).optional(),
});
export type PolicyConfig = z.infer<typeof PolicyConfig>;

/** A project as a guard sees it. */
export interface PolicyProject extends ProjectFolder {
  config: PolicyConfig;
}

/** The policy of the project that `findProject` finds. With no config, it declares nothing. */
export function loadPolicy(from?: string): PolicyProject {
  const folder = findProject(from);
  const file = configFileOf(folder);
  return { ...folder, config: file ? readYamlFile(file, PolicyConfig, checkKeys) : PolicyConfig.parse({}) };
}

function checkKeys(config: PolicyConfig): Problem[] {
  return [
    ...mistakesAmong(config, Object.keys(PolicyConfig.shape), []),
    ...Object.entries(config.agents).flatMap(([name, agent]) =>
      mistakesAmong(agent, Object.keys(AgentPolicy.shape), ['agents', name]),
    ),
  ];
}

/** The unknown keys that no newer release wrote. To pass over `sensitivty` would store a restricted run as internal. */
function mistakesAmong(map: object, known: string[], path: string[]): Problem[] {
  return Object.entries(map).flatMap(([key, value]) => {
    if (known.includes(key)) return [];
    const meant = known.find((one) => isSlipFor(key, one));
    if (meant) return [problem([...path, key], `is not a known key. Did you mean "${meant}"?`)];
    return isRecord(value) && [value, ...Object.values(value)].some(isTool)
      ? [problem([...path, key], 'declares a tool outside `tools`. Check its indent')]
      : [];
  });
}

function isTool(value: unknown): boolean {
  const hasToolKey = isRecord(value) && ['effect', 'identity', 'args'].some((key) => key in value);
  return hasToolKey && ToolPolicy.safeParse(value).success;
}

/** One wrong letter, two in a long word, or the same letters in another order. `hooks` is no slip for `tools`. */
function isSlipFor(typed: string, key: string): boolean {
  const [a, b] = [typed.toLowerCase(), key.toLowerCase()];
  const letters = (word: string): string => word.split('').toSorted().join('');
  return distance(a, b) <= (key.length > 7 ? 2 : 1) || letters(a) === letters(b);
}
