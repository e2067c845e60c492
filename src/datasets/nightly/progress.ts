import { join } from 'node:path';
import { z } from 'zod';
import { Checkpoint, StoredCheckpoint } from '../../chaos/search/checkpoint.ts';
import { FormatVersion } from '../../config/fields.ts';
import { PACKAGE_ROOT } from '../../package-root.ts';
import { inert } from '../../wording.ts';
import { readJsonFile } from '../json-file.ts';
import { changedFile, type Sources } from './sources.ts';

const VERSION = readJsonFile(join(PACKAGE_ROOT, 'package.json'), z.object({ version: z.string() })).version;

/** How far one shard's searches have come, over all its nights. */
export const Progress = z.object({
  version: FormatVersion,
  firebreak: z.string(),
  sources: z.record(z.string(), z.string()),
  /** By the scenario's path in the project. */
  searches: z.record(z.string(), StoredCheckpoint),
});
export type Progress = z.infer<typeof Progress>;

/** The checkpoints of an earlier night, if they still hold. */
export function checkpointsOf(
  earlier: Progress | undefined,
  sources: Sources | undefined,
  tell: (line: string) => void,
): Map<string, Checkpoint> {
  if (!sources)
    tell('The project has too many files to tell whether the agent changes, so no night can resume.');
  if (!earlier || !sources) return new Map();
  const changed = earlier.firebreak === VERSION ? changedFile(earlier.sources, sources) : 'Firebreak';
  if (changed === undefined)
    return new Map(Object.entries(earlier.searches).map(([file, stored]) => [file, new Checkpoint(stored)]));
  tell(`${inert(changed)} has changed since that night, so the search starts afresh.`);
  return new Map();
}

export function progressOf(checkpoints: Map<string, Checkpoint>, sources: Sources): Progress {
  const searches = Object.fromEntries([...checkpoints].map(([file, one]) => [file, one.stored()]));
  return { version: 1, firebreak: VERSION, sources, searches };
}
