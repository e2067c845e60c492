// The project's datasets/ folder. A version is named by its digest, and names each of its cases by theirs.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { z } from 'zod';
import { Slice } from '../config/datasets.ts';
import { FormatVersion } from '../config/fields.ts';
import { shownPath } from '../config/files.ts';
import type { Project } from '../config/project.ts';
import { readYamlFile } from '../config/yaml-file.ts';
import { InputError, NotFoundError } from '../errors.ts';
import { digest } from '../digest.ts';
import { suggest } from '../names.ts';
import { Case, CaseId } from './case.ts';
import { readJsonFile, writeJsonFile } from './json-file.ts';

const NAME_DIGITS = 16;

const ManifestEntry = z.strictObject({
  id: CaseId,
  slice: Slice,
  digest: z.string().regex(/^[0-9a-f]{64}$/),
  keptIn: z.enum(['git', 'store']),
});
export type ManifestEntry = z.infer<typeof ManifestEntry>;

const Manifest = z.strictObject({ version: FormatVersion, cases: z.array(ManifestEntry) });
const Current = z.strictObject({ version: FormatVersion, current: z.string() });

export interface DatasetVersion {
  name: string;
  cases: ManifestEntry[];
}

export function datasetPath({ root }: Project, ...parts: string[]): string {
  return join(root, 'datasets', ...parts);
}

/** The version that was pinned last, if there is one. */
export function currentVersion(project: Project): DatasetVersion | undefined {
  const file = datasetPath(project, 'current.json');
  return existsSync(file) ? readVersion(project, readYamlFile(file, Current).current) : undefined;
}

/** A version by its name, or by enough of the start of it. */
export function readVersion(project: Project, typed: string): DatasetVersion {
  const names = filesIn(datasetPath(project, 'versions')).map((file) => basename(file, '.json'));
  const [name, other] = names.filter((known) => known.startsWith(typed.toLowerCase()));
  if (name === undefined || other !== undefined)
    throw new NotFoundError(`"${typed}" names no one version in datasets/versions. ${suggest(typed, names)}`);
  const file = datasetPath(project, 'versions', `${name}.json`);
  const manifest = readJsonFile(file, Manifest);
  if (!digest(manifest).startsWith(name)) throw changed(file);
  return { name, cases: manifest.cases };
}

/** Writes a version, after its cases, and makes it the current one. */
export function writeVersion(project: Project, entries: readonly ManifestEntry[]): DatasetVersion {
  const manifest = { version: 1, cases: entries.toSorted((a, b) => (a.id < b.id ? -1 : 1)) };
  const name = digest(manifest).slice(0, NAME_DIGITS);
  writeJsonFile(datasetPath(project, 'versions', `${name}.json`), manifest);
  writeJsonFile(datasetPath(project, 'current.json'), { version: 1, current: name });
  return { name, cases: manifest.cases };
}

export function readPinnedCase(project: Project, entry: ManifestEntry): Case {
  const file = fileOf(project, entry);
  const pinned = readJsonFile(file, Case);
  if (digest(pinned) !== entry.digest) throw changed(file);
  return pinned;
}

export function writePinnedCase(project: Project, entry: ManifestEntry, pinned: Case): void {
  writeJsonFile(fileOf(project, entry), pinned);
}

/** Whether the folder itself says that a case was withdrawn, which a checkout with no store relies on. */
export function isMarkedWithdrawn(project: Project, id: string): boolean {
  return existsSync(markOf(project, id));
}

/** Puts a mark in place of each pinned copy of these cases, and gives the paths that changed. */
export function eraseWithdrawn(project: Project, ids: readonly string[]): string[] {
  const listed = new Set(currentVersion(project)?.cases.map(({ id }) => id));
  return ids.flatMap((id) => {
    const copies = removePinnedCopies(project, id);
    if (copies.length === 0 && (!listed.has(id) || isMarkedWithdrawn(project, id))) return [];
    writeJsonFile(markOf(project, id), { version: 1, id, withdrawn: true });
    return [...copies, markOf(project, id)];
  });
}

/** Removes a case's files, those of earlier versions too, and gives their paths. */
export function removePinnedCopies(project: Project, id: string): string[] {
  const copies = filesIn(datasetPath(project, 'cases'))
    .filter((file) => file.startsWith(`${id}.`))
    .map((file) => datasetPath(project, 'cases', file))
    .filter((file) => file !== markOf(project, id));
  for (const copy of copies) rmSync(copy);
  return copies;
}

function fileOf(project: Project, entry: ManifestEntry): string {
  return datasetPath(project, 'cases', `${entry.id}.${entry.digest.slice(0, 8)}.json`);
}

function markOf(project: Project, id: string): string {
  return datasetPath(project, 'cases', `${id}.withdrawn.json`);
}

function filesIn(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder).filter((file) => file.endsWith('.json')) : [];
}

function changed(file: string): InputError {
  return new InputError(
    `${shownPath(file)}: the file has changed since it was pinned. Restore it from git. To change a case, confirm it again and pin.`,
  );
}
