// Whether an agent is the one that an earlier night searched. It errs towards "changed".
import { hash } from 'node:crypto';
import { type Dirent, existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Scenario, ScenarioSource } from '../../chaos/scenario.ts';
import type { Project } from '../../config/project.ts';
import { pathInProject } from '../running/scenario-case.ts';

const MAX_FILES = 100_000;
/** A larger file is told by its size and its time. */
const MAX_READ_BYTES = 16 * 2 ** 20;
/** An empty file made this shortly before the night is where the shell will put its output. */
const SHELL_MS = 10_000;
/** Any other file may be what the agent, or whoever ran the night, has written. */
const SOURCE = /\.([cm]?[jt]sx?|py|rb|sh|go|rs|java|kt|cs|php|ya?ml|toml|md)$/;
const NIGHTS_OWN = /^(summary\.(md|json)|(shard|progress)-\d+-of-\d+\.json)$|\.log$/;
/** Stands for the digest of a file whose content is no part of the agent. */
const OUTPUT = 'output';
const NOT_ENTERED = /^(\.|node_modules$|__pycache__$)/;

/** A digest of each file, by its path in the project. */
export type Sources = Record<string, string>;

/** The project's files, and those beside any scenario or script outside it. Nothing, if they are too many to read. */
export function readSources(project: Project, scenarios: (Scenario | ScenarioSource)[]): Sources | undefined {
  const sources: Sources = {};
  const folders = new Set([project.root, ...scenarios.flatMap(filesOf).map((file) => dirname(file))]);
  let seen = 0;
  for (const folder of folders) {
    for (const entry of entriesOf(folder)) {
      if (++seen > MAX_FILES) return undefined;
      const path = join(folder, entry.name);
      const inner = folderAt(path, entry);
      if (inner !== undefined) {
        if (!NOT_ENTERED.test(entry.name) && !holdsNoSource(path)) folders.add(inner);
      } else if (!NIGHTS_OWN.test(entry.name)) {
        const content = digestOf(path);
        if (content) sources[pathInProject(project, path)] = content;
      }
    }
  }
  return sources;
}

/** The files as the night found them, with a mark for each one that it wrote to. */
export function withOutputsMarked(before: Sources, after: Sources): Sources {
  const files = Object.keys({ ...before, ...after });
  const outputs = files.filter((file) => !SOURCE.test(file) && before[file] !== after[file]);
  return { ...before, ...Object.fromEntries(outputs.map((file) => [file, OUTPUT])) };
}

export function changedFile(then: Sources, now: Sources): string | undefined {
  return Object.keys({ ...then, ...now }).find(
    (file) => then[file] !== now[file] && then[file] !== OUTPUT && now[file] !== OUTPUT,
  );
}

function filesOf(scenario: Scenario | ScenarioSource): string[] {
  if (!('agent' in scenario)) return [scenario.file];
  const { agent } = scenario;
  if (agent.kind === 'function') return [];
  const scripts = agent.command.filter((word) => SOURCE.test(word)).map((word) => resolve(agent.cwd, word));
  return [resolve(agent.file), ...scripts.filter((script) => existsSync(script))];
}

/** A Python environment, or saved schedules. */
function holdsNoSource(folder: string): boolean {
  const isBesideScenarios =
    basename(dirname(folder)) === 'scenarios' || existsSync(join(folder, '../summary.md'));
  return existsSync(join(folder, 'pyvenv.cfg')) || (basename(folder) === 'schedules' && isBesideScenarios);
}

// What this user cannot read, the agent cannot read either.
function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** Where a link leads, so that links in a circle come to an end. */
function folderAt(path: string, entry: Dirent): string | undefined {
  if (entry.isDirectory()) return path;
  const isLinked = entry.isSymbolicLink() && existsSync(path) && statSync(path).isDirectory();
  return isLinked ? realpathSync(path) : undefined;
}

function digestOf(file: string): string | undefined {
  try {
    const stats = statSync(file);
    if (!stats.isFile()) return undefined;
    if (stats.size === 0 && !SOURCE.test(file) && stats.mtimeMs > performance.timeOrigin - SHELL_MS)
      return OUTPUT;
    const content = stats.size > MAX_READ_BYTES ? `${stats.size} ${stats.mtimeMs}` : readFileSync(file);
    return hash('sha256', content).slice(0, 16);
  } catch {
    return undefined;
  }
}
