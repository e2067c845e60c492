import type { Project } from '../config/project.ts';
import { ConflictError } from '../errors.ts';
import { digest } from '../digest.ts';
import { highestSensitivity } from '../policy/policy.ts';
import type { CaseState } from '../store/case-tables.ts';
import type { Case } from './case.ts';
import {
  currentVersion,
  type ManifestEntry,
  eraseWithdrawn,
  isMarkedWithdrawn,
  readPinnedCase,
  removePinnedCopies,
  type DatasetVersion,
  writePinnedCase,
  writeVersion,
} from './pinned-files.ts';

/** What pinning and running need of the store, which may be on a server. */
export interface CaseSource {
  states: ReadonlyMap<string, CaseState>;
  pinnedForm(id: string): Promise<Case>;
}

export interface Pinned extends DatasetVersion {
  /** Ids, against the version that was current. */
  added: string[];
  changed: string[];
  retired: string[];
  withdrawn: string[];
}

/** A version's case today. `missing`: it is kept in a store, and this store does not have it as it was pinned. */
export type VersionCase = { entry: ManifestEntry } & (
  { state: 'present'; case: Case } | { state: 'withdrawn' | 'missing'; case?: undefined }
);

/**
 * Freezes the confirmed cases. Those that the current version has and this store has never seen are carried
 * over, so pinning from a fresh checkout loses nothing.
 */
export async function pin(project: Project, source: CaseSource): Promise<Pinned> {
  const idsIn = (wanted: CaseState): string[] =>
    [...source.states].flatMap(([id, state]) => (state === wanted ? [id] : []));
  const before = new Map(currentVersion(project)?.cases.map((entry) => [entry.id, entry]));
  eraseWithdrawn(project, idsIn('withdrawn'));
  const withdrawn = [...before.keys()].filter((id) => isMarkedWithdrawn(project, id));
  const retired = idsIn('rejected').filter((id) => before.has(id));

  const after = new Map([...before].filter(([id]) => !withdrawn.includes(id) && !retired.includes(id)));
  const { maxSensitivityInGit: ceiling } = project.config.datasets;
  for (const id of idsIn('confirmed').filter((one) => !isMarkedWithdrawn(project, one))) {
    const pinned = await source.pinnedForm(id);
    const keptIn = highestSensitivity([pinned.sensitivity, ceiling]) === ceiling ? 'git' : 'store';
    const entry = { id, slice: pinned.slice, digest: digest(pinned), keptIn } as const;
    if (keptIn === 'git') writePinnedCase(project, entry, pinned);
    else removePinnedCopies(project, id);
    after.set(id, entry);
  }
  if (after.size === 0 && before.size === 0)
    throw new ConflictError(
      'No case is confirmed. A reviewer confirms one with `firebreak dataset confirm`.',
    );

  const version = writeVersion(project, [...after.values()]);
  const ids = version.cases.map(({ id }) => id);
  const added = ids.filter((id) => !before.has(id));
  const changed = ids.filter((id) => before.has(id) && digest(before.get(id)) !== digest(after.get(id)));
  return { ...version, added, changed, retired, withdrawn };
}

/** Every case of a version, each checked against its digest. */
export async function membersOf(
  project: Project,
  version: DatasetVersion,
  source: CaseSource,
): Promise<VersionCase[]> {
  const members: VersionCase[] = [];
  for (const entry of version.cases) {
    const state = source.states.get(entry.id);
    if (state === 'withdrawn' || isMarkedWithdrawn(project, entry.id)) {
      members.push({ entry, state: 'withdrawn' });
    } else if (entry.keptIn === 'git') {
      members.push({ entry, state: 'present', case: readPinnedCase(project, entry) });
    } else {
      const kept = state && (await source.pinnedForm(entry.id));
      const isAsPinned = kept && digest(kept) === entry.digest;
      members.push(isAsPinned ? { entry, state: 'present', case: kept } : { entry, state: 'missing' });
    }
  }
  return members;
}
