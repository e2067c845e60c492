import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { filesUnder, readTextFile, unwritable } from '../../config/files.ts';
import { loadProject } from '../../config/project.ts';
import { findProject } from '../../config/project-folder.ts';
import { PACKAGE_ROOT } from '../../package-root.ts';
import { ownCommand } from '../../pods/programs.ts';
import { columns, type JsonFlag, print } from '../output.ts';
import { schemaFiles } from './schemas.ts';

const TEMPLATE = join(PACKAGE_ROOT, 'templates/project');
const OWNER = 'on-call';
const IGNORE_FILE = '.gitignore';

export function init(flags: JsonFlag): void {
  const owner = ownerOfSteps();
  const templates = filesUnder(TEMPLATE).map(
    (file) =>
      [
        relative(TEMPLATE, file),
        readFileSync(file, 'utf8').replaceAll(`owner: ${OWNER}`, `owner: ${owner}`),
      ] as const,
  );
  const outcomes = [
    ...[...templates, ...schemaFiles()].map(([path, text]) => ({ path, isNew: create(path, text) })),
    { path: IGNORE_FILE, isNew: ignoreState() },
  ];
  const paths = (wanted: boolean): string[] =>
    outcomes.flatMap(({ path, isNew }) => (isNew === wanted ? [path] : []));
  print(flags, { written: paths(true), kept: paths(false) }, () => [
    ...columns(
      outcomes.map(({ path, isNew }) => [isNew ? 'wrote' : 'kept', path]),
      '  ',
    ),
    '',
    `Next: ${ownCommand()} explore`,
  ]);
}

/** A config that is here already stays, so the sample runbook goes to a team that it declares. */
function ownerOfSteps(): string {
  const here = process.cwd();
  const teams = findProject(here).root === here ? Object.keys(loadProject(here).config.teams) : [];
  return teams.includes(OWNER) ? OWNER : (teams[0] ?? OWNER);
}

/** Says whether it wrote the file. One that is there already stays as it is. */
function create(path: string, text: string): boolean {
  if (existsSync(path)) return false;
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { flag: 'wx' });
    return true;
  } catch (error) {
    throw unwritable(path, error);
  }
}

/** The state folder holds the pseudonym key and the administrator's token, which must stay out of git. */
function ignoreState(): boolean {
  const entry = '.firebreak/\n';
  if (create(IGNORE_FILE, entry)) return true;
  const text = readTextFile(IGNORE_FILE);
  if (/^(\*\*)?\/?\.firebreak\/?\s*$/m.test(text)) return false;
  appendFileSync(IGNORE_FILE, /(^|\n)$/.test(text) ? entry : `\n${entry}`);
  return true;
}
