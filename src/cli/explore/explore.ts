import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { extentOf } from '../../chaos/reports/coverage.ts';
import { toHtml } from '../../chaos/reports/html.ts';
import { toJUnit } from '../../chaos/reports/junit.ts';
import { describeExploration } from '../../chaos/reports/text.ts';
import { readSchedule, schedulesFolder } from '../../chaos/saved-schedules.ts';
import { type Exploration, prepareFile } from '../../chaos/search.ts';
import { shownPath, unwritable } from '../../config/files.ts';
import { loadProject } from '../../config/project.ts';
import { InputError } from '../../errors.ts';
import { worstVerdict } from '../../verdict.ts';
import { formatDuration } from '../../wording.ts';
import { EXIT, mark, print } from '../output.ts';
import { type ExploreFlags, optionsOf } from './flags.ts';
import { progressDisplay } from './progress.ts';
import { scenarioFiles } from './scenario-files.ts';

export async function exploreScenarios(names: string[], flags: ExploreFlags): Promise<void> {
  const options = optionsOf(flags);
  const project = loadProject();
  const only = flags.schedule === undefined ? undefined : resolve(flags.schedule);
  const files = only && names.length === 0 ? [scenarioOf(only)] : scenarioFiles(project, names);
  // Files are read, and reports emptied, before any agent starts: a typo costs no search, and no old report passes for new.
  const searches = files.map((file) => prepareFile(file, schedulesFolder(project), only));
  for (const report of [flags.junit, flags.html]) if (report) writeReport(report, '');

  const display = progressDisplay(options.budgetMs);
  const scenarios: Exploration[] = [];
  for (const search of searches) {
    const found = await search({ ...options, ...display }).finally(() => display.clear());
    const result = flags.requireComplete ? requiringComplete(found) : found;
    scenarios.push(result);
    if (!flags.json) print(flags, result, () => describeExploration(result, mark));
  }

  const verdict = worstVerdict(scenarios.map((result) => result.verdict));
  if (flags.junit) writeReport(flags.junit, toJUnit(scenarios));
  if (flags.html) writeReport(flags.html, await toHtml(scenarios));
  if (flags.json) print(flags, { verdict, scenarios }, () => []);
  process.exitCode = EXIT[verdict];
}

function requiringComplete(result: Exploration): Exploration {
  if (result.verdict !== 'pass' || result.complete) return result;
  const reason = `Nothing broke${extentOf(result)}, and --require-complete asks for all. The rest would take about ${formatDuration(result.restMs)}.`;
  return { ...result, verdict: 'inconclusive', reason };
}

function scenarioOf(schedule: string): string {
  const { scenarioFile } = readSchedule(schedule);
  if (existsSync(scenarioFile)) return scenarioFile;
  throw new InputError(
    `${shownPath(schedule)}: its scenario, ${shownPath(scenarioFile)}, is not there. Mend the path, or name a scenario.`,
  );
}

function writeReport(file: string, text: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  } catch (error) {
    throw unwritable(file, error);
  }
}
