import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { z } from 'zod';
import { isModule } from '../../chaos/scenario-module.ts';
import type { Project } from '../../config/project.ts';
import { readYamlFile } from '../../config/yaml-file.ts';
import type { ScenarioRun } from '../../datasets/case.ts';
import { checkRoutesOf, readFinding } from '../../datasets/running/scenario-case.ts';
import { InputError, NotFoundError } from '../../errors.ts';
import { TraceId } from '../../policy/event.ts';
import type { FiledCase } from '../../server/routes/datasets.ts';
import { count } from '../../wording.ts';
import { withApi, withProject } from '../api.ts';
import { wholeNumber } from '../flags.ts';
import { mark, print } from '../output.ts';
import { selectionOf } from '../traces/read.ts';
import { amendmentOf, type CaseFlags, seedOf } from './flags.ts';

interface AddFlags extends CaseFlags {
  evidence?: string;
  sample?: string;
  seed?: string;
  agent?: string;
  since?: string;
}

const NEXT_STEP =
  'A reviewer reads a case with `firebreak dataset show`, and confirms it with `firebreak dataset confirm`.';

export async function add(sources: string[], flags: AddFlags): Promise<void> {
  if (flags.evidence !== undefined && flags.sample !== undefined)
    throw new InputError('--sample draws from the store. With --evidence, name the traces.');
  if (flags.sample !== undefined) return addSample(sources, flags.sample, flags);
  if (sources.length === 0)
    throw new InputError('Name trace ids or saved schedules, or draw traces with --sample N.');
  if (flags.seed ?? flags.agent ?? flags.since)
    throw new InputError('--seed, --agent and --since go with --sample.');

  const isTrace = (source: string): boolean => TraceId.safeParse(source.toLowerCase()).success;
  const answer = await withProject(async (api, project) => {
    const schedules: ScenarioRun[] = [];
    for (const file of sources.filter((source) => !isTrace(source)))
      schedules.push(await scheduleIn(project, file, flags));
    const traces = sources.filter(isTrace).map((id) => id.toLowerCase());
    const body = { ...amendmentOf(flags), traces, schedules };
    return flags.evidence === undefined
      ? api('POST cases', { body })
      : api('POST incidents/:id/cases', { params: { id: flags.evidence }, body });
  });
  print(flags, answer, () => [...answer.cases.flatMap(describe), NEXT_STEP]);
}

async function addSample(sources: string[], size: string, flags: AddFlags): Promise<void> {
  const { slice = 'random', ...amendment } = amendmentOf(flags);
  if (sources.length > 0 || slice !== 'random')
    throw new InputError(
      '--sample draws the random slice by itself. Name no trace, schedule or other slice with it.',
    );
  const { agent, since } = selectionOf([], { ...flags, purpose: 'evaluation' });
  const draw = { size: wholeNumber(size, '--sample', 1, 1000), seed: seedOf(flags.seed), agent, since };
  const answer = await withApi((api) => api('POST cases/sample', { body: { ...amendment, ...draw } }));
  print(flags, answer, () => [
    `Drew ${draw.size} of ${count(answer.population, 'trace')} with seed ${draw.seed}.`,
    ...answer.cases.flatMap(describe),
    NEXT_STEP,
  ]);
}

async function scheduleIn(
  project: Project,
  file: string,
  { mustCall = [], mustNotCall = [] }: CaseFlags,
): Promise<ScenarioRun> {
  if (!existsSync(file))
    throw new NotFoundError(
      `"${file}" is neither a trace id, which has 32 hex digits, nor a saved schedule's file.`,
    );
  if (isModule(file) || readYamlFile(file, z.looseObject({})).services !== undefined)
    throw new InputError(
      `"${file}" is a scenario. Name a schedule that \`firebreak explore\` or \`firebreak nightly\` saved for it.`,
    );
  const finding = readFinding(project, resolve(file));
  if (mustCall.length + mustNotCall.length > 0)
    await checkRoutesOf(project, finding, { mustCall, mustNotCall });
  return finding;
}

function describe({ id, isNew, state, slice, failureClass, sensitivity, obstacles }: FiledCase): string[] {
  return [
    isNew
      ? `Added ${id}: ${slice}, ${failureClass}, ${sensitivity}.`
      : `${id} was added before, and is unchanged (${state}).`,
    ...obstacles.map((obstacle) => `  ${mark('inconclusive')} ${obstacle}`),
  ];
}
