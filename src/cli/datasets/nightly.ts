import { existsSync, readdirSync, rmSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { saveSchedule } from '../../chaos/saved-schedules.ts';
import { readTextFile, shownPath, unreadable, writeWhole } from '../../config/files.ts';
import { loadProject, type Project } from '../../config/project.ts';
import { writableStatePath } from '../../config/project-folder.ts';
import { readJsonFile, writeJsonFile } from '../../datasets/json-file.ts';
import { runNight } from '../../datasets/nightly/night.ts';
import { Progress } from '../../datasets/nightly/progress.ts';
import { Shard } from '../../datasets/nightly/shard.ts';
import { findVitest } from '../../datasets/nightly/suites.ts';
import { missingShards, summarize } from '../../datasets/nightly/summary.ts';
import { InputError, NoAnswerError } from '../../errors.ts';
import { formatDuration } from '../../wording.ts';
import { optionsOf } from '../explore/flags.ts';
import { scenarioFiles } from '../explore/scenario-files.ts';
import { wholeNumber } from '../flags.ts';
import { EXIT, type JsonFlag, mark, print, tell } from '../output.ts';
import { describeNight, nightAsMarkdown } from './describe-night.ts';
import { seedOf } from './flags.ts';
import { publishNight } from './publish-night.ts';

interface NightlyFlags extends JsonFlag {
  budget: string;
  seed?: string;
  shard?: string;
  maxFaults: string;
  vitest?: string;
  runs: string;
  canary?: string;
  output?: string;
  merge?: string[];
  resume?: string;
  requireComplete?: boolean;
  publish?: boolean;
}

export async function nightly(names: string[], flags: NightlyFlags): Promise<void> {
  const project = loadProject();
  const output = flags.output === undefined ? writableStatePath(project, 'nightly') : resolve(flags.output);
  if (flags.merge && flags.resume !== undefined)
    throw new InputError('--merge runs nothing, so it has nothing to resume. Give --resume to each shard.');
  const shards = flags.merge ? readShards(flags.merge) : [await runShard(project, names, flags, output)];
  const summary = summarize(shards, flags.merge && missingShards(shards), flags.requireComplete);
  // So that the next night can resume from the merged folder.
  for (const file of filesIn(flags.merge ?? [], /^progress-\d+-of-\d+\.json$/))
    writeWhole(join(output, basename(file)), readTextFile(file, Infinity));
  for (const finding of summary.findings) {
    const scenario = { name: finding.name, file: resolve(project.root, finding.scenario) };
    finding.file = shownPath(
      saveSchedule(scenario, join(output, 'schedules'), { ...finding, story: [], sequence: [] }),
    );
  }
  writeJsonFile(join(output, 'summary.json'), summary);
  writeWhole(join(output, 'summary.md'), nightAsMarkdown(summary));
  print(flags, summary, () => [
    ...describeNight(summary, mark),
    '',
    `This summary is in ${shownPath(output)}.`,
  ]);
  if (flags.publish) await publishNight(summary);
  process.exitCode = EXIT[summary.verdict];
}

async function runShard(
  project: Project,
  names: string[],
  flags: NightlyFlags,
  output: string,
): Promise<Shard> {
  const seed = seedOf(flags.seed);
  const {
    shard = { index: 1, count: 1 },
    maxFaults,
    budgetMs,
  } = optionsOf({ ...flags, runs: undefined, seed: String(seed) });
  if (budgetMs === undefined)
    throw new InputError('A night draws schedules until its budget ends, so --budget must be a duration.');
  const suites =
    flags.vitest === undefined
      ? undefined
      : {
          program: findVitest(project),
          project: flags.vitest,
          runs: wholeNumber(flags.runs, '--runs', 1, 1e9),
        };
  const [canary, another] = flags.canary === undefined ? [] : scenarioFiles(project, [flags.canary]);
  if (another !== undefined) throw new InputError('--canary takes one scenario.');
  const scenarios = scenarioFiles(project, names).filter((file) => file !== canary);
  if (scenarios.length === 0 && !suites)
    throw new InputError('The canary is the only scenario. Add one that should pass.');

  const progressFile = `progress-${shard.index}-of-${shard.count}.json`;
  const earlier = flags.resume === undefined ? undefined : readProgress(flags.resume, progressFile, output);

  // A night that dies must not leave the last one's result to be taken for its own.
  const file = join(output, `shard-${shard.index}-of-${shard.count}.json`);
  writeWhole(join(output, 'summary.md'), 'This night has not ended.\n');
  for (const stale of [file, join(output, 'summary.json')]) rmSync(stale, { force: true });

  tell(`Seed ${seed}, shard ${shard.index}/${shard.count}, for ${formatDuration(budgetMs)}.`);
  const { shard: result, progress } = await runNight(
    project,
    { scenarios, canary, suites, shard, seed, maxFaults, budgetMs, earlier },
    tell,
  );
  writeJsonFile(file, result);
  if (progress) writeWhole(join(output, progressFile), JSON.stringify(progress));
  return result;
}

function readShards(folders: readonly string[]): Shard[] {
  const files = filesIn(folders, /^shard-\d+-of-\d+\.json$/);
  if (files.length === 0)
    throw new NoAnswerError('No shard left a result in those folders. Name the --output of each.');
  return files.map((file) => readJsonFile(file, Shard));
}

function readProgress(folder: string, name: string, output: string): Progress | undefined {
  // One command serves every night, the first too, when it resumes from its own output.
  const isFirstNight = resolve(folder) === output && !existsSync(output);
  const [file] = isFirstNight ? [] : filesIn([folder], new RegExp(`^${name}$`));
  if (file !== undefined) return readJsonFile(file, Progress);
  tell(`${folder} has no ${name}, so the search starts afresh.`);
  return undefined;
}

/** At any depth. */
function filesIn(folders: readonly string[], name: RegExp): string[] {
  const files = folders.flatMap((folder) => {
    try {
      return readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((file) => resolve(folder, file));
    } catch (error) {
      throw unreadable(folder, error);
    }
  });
  return [...new Set(files.filter((file) => name.test(basename(file))))];
}
