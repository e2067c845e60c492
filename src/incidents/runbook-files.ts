import { statSync } from 'node:fs';
import { join } from 'node:path';
import { shownPath } from '../config/files.ts';
import type { Project } from '../config/project.ts';
import { stemOf, yamlFilesIn } from '../config/shipped.ts';
import { PACKAGE_ROOT } from '../package-root.ts';
import { messagesIn, readYamlFile } from '../config/yaml-file.ts';
import { InputError, NotFoundError } from '../errors.ts';
import { suggest } from '../names.ts';
import type { Plugins } from '../plugin/registry.ts';
import { Runbook } from './runbook.ts';
import { checkRunbook, pluginStepProblems } from './runbook-check.ts';

export type RunbookFile = { file: string; isShipped: boolean } & (
  { runbook: Runbook; error?: undefined } | { runbook?: undefined; error: InputError }
);

export function readRunbook(project: Project, plugins: Plugins, file: string): Runbook {
  return readYamlFile(file, Runbook, (runbook) => checkRunbook(runbook, project, plugins));
}

const lastRead = new WeakMap<Plugins, { stamp: string; files: RunbookFile[] }>();

/** The project's runbooks, then the shipped ones that they do not replace. An edit needs no restart. */
export function listRunbooks(project: Project, plugins: Plugins): RunbookFile[] {
  const [own = [], shipped = []] = [project.root, PACKAGE_ROOT].map((root) =>
    yamlFilesIn(join(root, 'runbooks')),
  );
  const stamp = own.map((file) => `${file} ${statSync(file).ctimeMs}`).join('\n');
  const cached = lastRead.get(plugins);
  if (cached?.stamp === stamp && cached.files.every(({ error, isShipped }) => isShipped || !error))
    return cached.files;

  const read = (file: string, isShipped: boolean): RunbookFile => {
    try {
      return { file, isShipped, runbook: readRunbook(project, plugins, file) };
    } catch (error) {
      if (error instanceof InputError) return { file, isShipped, error };
      throw error;
    }
  };
  const files = own.map((file) => read(file, false)).map(refuseSecondOfName);
  const taken = files.flatMap(namesOf);
  files.push(...shipped.filter((file) => !taken.includes(stemOf(file))).map((file) => read(file, true)));
  lastRead.set(plugins, { stamp, files });
  return files;
}

/** All that is wrong with a project's plug-ins and with the steps that use them, each with its file and line. */
export async function pluginProblems(project: Project, plugins: Plugins): Promise<string[]> {
  const messages = plugins.problems();
  for (const { file, runbook } of listRunbooks(project, plugins)) {
    const found = runbook?.steps.map((step) => pluginStepProblems(runbook, step, project, plugins));
    messages.push(...messagesIn(file, (await Promise.all(found ?? [])).flat()));
  }
  return messages;
}

/** The runbook with this `name`, or in a file of this name. */
export function runbookNamed(project: Project, plugins: Plugins, name: string): Runbook {
  const files = listRunbooks(project, plugins);
  const found =
    files.find(({ runbook }) => runbook?.name === name) ?? files.find(({ file }) => stemOf(file) === name);
  if (found?.error) throw found.error;
  if (found) return found.runbook;
  const known = [...new Set(files.flatMap(namesOf))];
  throw new NotFoundError(
    `There is no runbook "${name}", as a file or in runbooks/. ${suggest(name, known)}`,
  );
}

/** Incidents join by the runbook's name, so two files cannot share one. */
function refuseSecondOfName(entry: RunbookFile, _index: number, all: RunbookFile[]): RunbookFile {
  const { file, isShipped, runbook } = entry;
  const first = all.find((other) => other.runbook?.name === runbook?.name);
  if (!runbook || !first || first === entry) return entry;
  const cause = `${shownPath(first.file)} is also named "${runbook.name}". Rename one.`;
  return { file, isShipped, error: new InputError(`${shownPath(file)}:1: ${cause}`) };
}

function namesOf({ file, runbook }: RunbookFile): string[] {
  return runbook ? [runbook.name, stemOf(file)] : [stemOf(file)];
}
