import { join, resolve } from 'node:path';
import { z } from 'zod';
import { readSchedule, saveSchedule, schedulesOf } from '../../chaos/saved-schedules.ts';
import { loadScenarioFile } from '../../chaos/scenario-file.ts';
import { type Exploration, explore } from '../../chaos/search.ts';
import { parseOrThrow } from '../../config/problems.ts';
import { loadProject, type Project } from '../../config/project.ts';
import { findFile, yamlFilesIn } from '../../config/shipped.ts';
import { InputError } from '../../errors.ts';
import { count } from '../../policy/plural.ts';
import { worstVerdict } from '../../policy/verdict.ts';
import { EXIT, type JsonFlag, print } from '../output.ts';
import { describeExploration } from './findings.ts';

interface Flags extends JsonFlag {
  maxFaults: string;
  runs: string;
  seed: string;
  schedule?: string;
}

const Count = z.coerce.number('must be a whole number').int().min(0);

export async function exploreScenarios(names: string[], flags: Flags): Promise<void> {
  const options = {
    maxFaults: parseOrThrow(Count, flags.maxFaults, '--max-faults'),
    runs: parseOrThrow(Count, flags.runs, '--runs'),
    seed: parseOrThrow(Count, flags.seed, '--seed'),
  };
  const project = loadProject();
  const folder = join(project.root, 'scenarios', 'schedules');
  const only = flags.schedule === undefined ? undefined : readSchedule(resolve(flags.schedule));
  const files = only && names.length === 0 ? [only.scenarioFile] : scenarioFiles(project, names);
  // Every file is read before any agent starts.
  const loaded = files.map((file) => ({
    file,
    scenario: loadScenarioFile(file),
    saved: only ? [only] : schedulesOf(file, folder),
  }));

  const scenarios: Exploration[] = [];
  for (const { file, scenario, saved } of loaded) {
    const result = await explore(scenario, {
      ...options,
      saved: saved.map(({ schedule }) => schedule),
      savedOnly: only !== undefined,
      onProgress: (runs) => progress(`${scenario.name}: ${count(runs, 'run')}`),
    }).finally(() => progress(''));
    for (const violation of result.violations) {
      violation.file = only?.file ?? saveSchedule({ name: scenario.name, file }, folder, violation);
    }
    scenarios.push(result);
  }
  const verdict = worstVerdict(scenarios.map((result) => result.verdict));
  print(flags, { verdict, scenarios }, () => scenarios.flatMap(describeExploration));
  process.exitCode = EXIT[verdict];
}

function scenarioFiles(project: Project, names: string[]): string[] {
  if (names.length > 0) return names.map((name) => findFile(project, 'scenario', 'scenarios', name));
  const files = yamlFilesIn(join(project.root, 'scenarios'));
  if (files.length > 0) return files;
  throw new InputError(
    'There is no scenario in scenarios/. Name a file, or try `firebreak explore refund-once`.',
  );
}

function progress(line: string): void {
  if (process.stderr.isTTY) process.stderr.write(`\r\u001B[K${line}`);
}
