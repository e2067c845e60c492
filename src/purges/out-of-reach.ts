import { isSqlite } from '../store/database.ts';
import { incidentsWithEvidence } from '../store/purged-copies.ts';
import { formatDuration } from '../wording.ts';
import type { PurgeServices } from './context.ts';
import { linksOf } from './overlap.ts';
import { targetNamed } from './targets.ts';
import { type Selector, valuesOf } from './selector.ts';

const ALWAYS = [
  'Mail, messages and replies that were already sent.',
  'Whatever was committed to git, pinned datasets included.',
  "Exports, a guard's event files, and backups that were moved or copied elsewhere.",
];

/** What a purge keeps on purpose, and the copies that no search could find. A gap in a search is a line of its own. */
export async function outOfReach(
  context: PurgeServices,
  selector: Selector,
  names: readonly string[],
): Promise<string[]> {
  const { project, store, keyring } = context;
  const lapse = formatDuration(project.config.retention.evidence);
  const isNarrowed = valuesOf(selector).length > 0 && (selector.since > 0 || selector.agent);
  return [
    ...(await incidentsWithEvidence(store, linksOf(keyring, selector))).map(
      (id) => `The evidence bundle of ${id}, until its hold lapses ${lapse} after it ends.`,
    ),
    ...((await context.openReviews(store)).length > 0
      ? ['The writes that an open incident must review, less the subject. They lapse with its evidence.']
      : []),
    ...(isNarrowed
      ? ["Incidents' inputs and notes. A purge of the subject with no window or agent erases those."]
      : []),
    ...new Set(names.flatMap((name) => targetNamed(context.plugins, name).outOfReach ?? [])),
    ...(isSqlite(store) ? [] : ["PostgreSQL's dead rows, write-ahead log, replicas and dumps."]),
    ...ALWAYS,
  ];
}
