import { existsSync } from 'node:fs';
import { type Job, JOB_KEYS } from '../../chaos/command-agent.ts';
import { type Draft, draftScenario } from '../../chaos/draft/draft.ts';
import { scenarioOf, yamlOf } from '../../chaos/draft/text.ts';
import { Duration, EnvName } from '../../config/fields.ts';
import { writeWhole } from '../../config/files.ts';
import { parseOrThrow } from '../../config/problems.ts';
import { jsonOrText } from '../../data.ts';
import { InputError } from '../../errors.ts';
import { inert, someOf } from '../../wording.ts';
import { EXIT, type JsonFlag, print, tell } from '../output.ts';

interface DraftFlags extends JsonFlag {
  openapi?: string[];
  har?: string;
  env?: string[];
  request?: string;
  body?: string;
  tool?: string;
  timeout: string;
  save?: boolean;
  showOutput?: boolean;
}

export async function draft(command: string[], flags: DraftFlags): Promise<void> {
  const drafted = await draftScenario({
    command,
    env: Object.fromEntries((flags.env ?? []).map(variableOf)),
    openapi: flags.openapi ?? [],
    har: flags.har,
    request: requestOf(flags),
    tool: flags.tool,
    timeoutMs: parseOrThrow(Duration, flags.timeout, '--timeout'),
    onOutput: flags.showOutput ? (text) => void process.stderr.write(text) : undefined,
  });
  const { tools, writes, problem } = drafted;
  const scenario = scenarioOf(drafted);
  const files = flags.save ? save(drafted) : undefined;
  const jobs = tools.map(({ job, outcome }) => ({ ...job, outcome }));
  const result = { scenario, jobs, writes, runs: problem === undefined, problem, files };
  print(flags, result, () => files ?? yamlOf(scenario, tools.slice(1)));
  tell(
    inert(
      problem ? `This draft needs work. ${problem}` : `The draft runs, and writes to ${someOf(writes, 5)}.`,
    ),
  );
  if (problem) process.exitCode = EXIT.inconclusive;
}

/** One file for each job that was seen to write. */
function save(drafted: Draft): string[] {
  const others = drafted.tools.slice(1).filter(({ outcome }) => outcome.startsWith('wrote'));
  const scenarios = [scenarioOf(drafted), ...others.map(({ job }) => scenarioOf(drafted, job))];
  const files = scenarios.map((scenario) => ({ path: `${scenario.name}.yaml`, scenario }));
  const taken = files.find(({ path }) => existsSync(path));
  if (taken)
    throw new InputError(`${taken.path} exists, so nothing was saved. Move it, or leave out --save.`);
  for (const { path, scenario } of files) writeWhole(path, `${yamlOf(scenario)}\n`);
  return files.map(({ path }) => path);
}

function variableOf(setting: string): [string, string] {
  const [name, value] = setting.split(/=(.*)/s);
  if (value === undefined)
    throw new InputError('--env must be NAME=VALUE. Use a fake key: the scenario will hold it.');
  return [parseOrThrow(EnvName, name, '--env'), value];
}

function requestOf({ request, body }: DraftFlags): Job | undefined {
  if (request === undefined && body === undefined) return undefined;
  const { data } = JOB_KEYS.job.safeParse({ request, body: jsonOrText(body) });
  if (!data) throw new InputError('--request must be a method and a path, such as "POST /hook".');
  return data;
}
