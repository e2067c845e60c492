import { createReadStream, type Dirent } from 'node:fs';
import { readdir, realpath, rm, rmdir, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { z } from 'zod';
import { Path } from '../../config/fields.ts';
import { unreadable } from '../../config/files.ts';
import { statePath } from '../../config/project-folder.ts';
import { errorCode, InputError, isExplained } from '../../errors.ts';
import { defineConnector } from '../../plugin/connector.ts';
import { surveyOf, type FileAssessment, assessFile, WHOLE } from './content/assessment.ts';
import { checkWritable } from './files.ts';
import type { DataStore, Selector, Declaration, Survey } from '../../plugin/kinds.ts';
import { Mentions } from './mentions.ts';
import { holding, removeRows, WORK_FOLDER } from './rewrite.ts';
import { EVERY_PART, countRecords, termsFor, withPseudonyms } from '../../plugin/selector.ts';

const Settings = z.strictObject({ path: Path });
type Settings = z.infer<typeof Settings>;

export const folder = defineConnector({ type: 'folder', settings: Settings, data: openDataStore });

type Finding = FileAssessment & { name: string };

/** A folder of exports. A line file loses its matching rows, and any other file that matches goes whole. */
function openDataStore({ path }: Settings, { name, root }: Declaration): DataStore {
  const top = resolve(root, path);

  const mentionsOf = (selector: Selector): Mentions =>
    new Mentions(withPseudonyms(termsFor(name, EVERY_PART, selector), selector));

  /** The config and the runbooks could match, and even to read the store's files here would drop SQLite's locks. */
  async function checkIsApart(): Promise<void> {
    const real = await realpath(top).catch((error: unknown) => {
      throw unreadable(top, error);
    });
    if (join(statePath({ root: await realpath(root) }), sep).startsWith(join(real, sep)))
      throw new InputError(
        `The folder of ${name} holds Firebreak's own files, which a purge could delete. Give it the \`path\` of the exports alone.`,
      );
  }

  async function findings(selector: Selector): Promise<Finding[]> {
    await checkIsApart();
    const mentions = mentionsOf(selector);
    const realTop = await realpath(top);
    const backupFiles = new Set(selector.backupFiles);
    const found: Finding[] = [];

    async function visit(folderPath: string): Promise<void> {
      for (const entry of await readdir(join(top, folderPath), { withFileTypes: true })) {
        const entryPath = join(folderPath, entry.name);
        const verdict = await examine(entry, entryPath).catch((error: unknown) =>
          unreadableEntry(entry, error),
        );
        if (verdict.removal ?? verdict.blindness) found.push({ ...verdict, name: entryPath });
      }
    }

    async function examine(entry: Dirent, entryPath: string): Promise<FileAssessment> {
      const file = join(top, entryPath);
      if (entry.name === '.git') return { blindness: "it is git's, and to delete from it would break that" };
      // One that a crash left behind may hold the rows that were being taken out.
      if (entry.isDirectory())
        return WORK_FOLDER.test(entry.name) ? WHOLE : visit(entryPath).then(() => ({}));
      const isNamed = !mentions.areEverywhere && mentions.areIn(entryPath);
      if (entry.isSymbolicLink()) {
        const isInside = `${await realpath(file)}${sep}`.startsWith(join(realTop, sep));
        if (!isInside) return { blindness: 'it is a link that leads out of the folder' };
        // Its target is searched under its own name.
        return isNamed
          ? { blindness: 'it is a link with a value in its name, which its target may lack' }
          : {};
      }
      if (!entry.isFile()) return {};
      // To purge a backup's rows would leave its name.
      if (backupFiles.has(join(realTop, entryPath)) && !isNamed) return {};
      const { size, mtimeMs, birthtimeMs } = await stat(file);
      // Where the file system keeps no time of birth it gives 0, and a file may then be of any age.
      const times = { begunAt: Math.floor(Math.min(birthtimeMs, mtimeMs)), changedAt: Math.floor(mtimeMs) };
      return assessFile(
        { path: entryPath, size, ...times, open: async () => createReadStream(file) },
        selector,
        mentions,
      );
    }

    await visit('').catch((error: unknown) => {
      throw unreadable(top, error);
    });
    return found;
  }

  async function removeOne({ name: entryPath, removal }: Finding, mentions: Mentions): Promise<void> {
    const file = join(top, entryPath);
    if (removal?.rows) await removeRows(file, removal.rows);
    else if (WORK_FOLDER.test(basename(file))) await holding(file, async () => {});
    else if (removal && (removal.whileSize === undefined || removal.whileSize === (await stat(file)).size))
      await rm(file);
    // An emptied folder's name may be a value too. One that still holds anything refuses to go.
    for (
      let parent = dirname(entryPath);
      parent !== '.' && !mentions.areEverywhere && mentions.areIn(parent);
      parent = dirname(parent)
    )
      await rmdir(join(top, parent)).catch(() => {});
  }

  const survey = async (selector: Selector): Promise<Survey> => surveyOf(await findings(selector));
  return {
    selectsBy: EVERY_PART,
    survey,
    count: async (selector) => countRecords(await survey(selector)),
    async remove(selector) {
      const mentions = mentionsOf(selector);
      let failure: unknown;
      for (const finding of await findings(selector)) {
        await removeOne(finding, mentions).catch((error: unknown) => {
          if (errorCode(error) !== 'ENOENT') failure ??= error;
        });
      }
      if (failure === undefined) return;
      // A file's name can be the very data that leaked, so errors name only the folder.
      throw isExplained(failure)
        ? failure
        : new InputError(
            `${name} has a file that cannot be changed or deleted (${errorCode(failure) ?? 'it changed meanwhile'}). Check its owner and the disk.`,
          );
    },
    checkAccess: async () => {
      const access = await checkWritable(top);
      await checkIsApart();
      return access;
    },
  };
}

function unreadableEntry({ name }: Dirent, error: unknown): FileAssessment {
  const code = errorCode(error);
  if (code === undefined) throw error;
  if (code !== 'ENOENT') return { blindness: `it cannot be read (${code})` };
  // Otherwise it has just gone, or is a link to nothing.
  return name.includes('\uFFFD') ? { blindness: 'its name is not UTF-8' } : {};
}
