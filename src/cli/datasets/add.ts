import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Project } from '../../config/project.ts';
import { readFinding } from '../../datasets/running/scenario-case.ts';
import { InputError, NotFoundError } from '../../errors.ts';
import { TraceId } from '../../policy/event.ts';
import { count } from '../../policy/plural.ts';
import type { Filed } from '../../server/routes/datasets.ts';
import { withApi } from '../door.ts';
import { mark, print } from '../output.ts';
import { selectionOf } from '../traces/read.ts';
import { amendmentOf, type CaseFlags, seedOf, wholeNumber } from './flags.ts';

interface AddFlags extends CaseFlags {
  sample?: string;
  seed?: string;
  agent?: string;
  since?: string;
}

const NEXT_STEP =
  'A reviewer reads a case with `firebreak dataset show`, and confirms it with `firebreak dataset confirm`.';

export async function add(sources: string[], flags: AddFlags): Promise<void> {
  if (flags.sample !== undefined) return addSample(sources, flags.sample, flags);
  if (sources.length === 0)
    throw new InputError('Name trace ids or saved schedules, or draw traces with --sample N.');
  if (flags.seed ?? flags.agent ?? flags.since)
    throw new InputError('--seed, --agent and --since go with --sample.');

  const isTrace = (source: string): boolean => TraceId.safeParse(source.toLowerCase()).success;
  const answer = await withApi((api, project) =>
    api.post<{ cases: Filed[] }>('cases', {
      ...amendmentOf(flags),
      traces: sources.filter(isTrace).map((id) => id.toLowerCase()),
      schedules: sources.filter((source) => !isTrace(source)).map((file) => scheduleIn(project, file)),
    }),
  );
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
  const answer = await withApi((api) =>
    api.post<{ cases: Filed[]; population: number }>('cases/sample', { ...amendment, ...draw }),
  );
  print(flags, answer, () => [
    `Drew ${draw.size} of ${count(answer.population, 'trace')} with seed ${draw.seed}.`,
    ...answer.cases.flatMap(describe),
    NEXT_STEP,
  ]);
}

function scheduleIn(project: Project, file: string): object {
  if (!existsSync(file))
    throw new NotFoundError(
      `"${file}" is neither a trace id, which has 32 hex digits, nor a saved schedule's file.`,
    );
  return readFinding(project, resolve(file));
}

function describe({ id, isNew, state, slice, failureClass, sensitivity, obstacles }: Filed): string[] {
  return [
    isNew
      ? `Added ${id}: ${slice}, ${failureClass}, ${sensitivity}.`
      : `${id} was added before, and is unchanged (${state}).`,
    ...obstacles.map((obstacle) => `  ${mark('inconclusive')} ${obstacle}`),
  ];
}
