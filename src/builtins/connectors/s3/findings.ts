import type { S3 } from '@aws-sdk/client-s3';
import { UnsearchableError } from '../content/bytes.ts';
import { formatByName } from '../content/rows.ts';
import {
  lineFormatOf,
  type StoredFile,
  type FileAssessment,
  assessFile,
  WHOLE,
} from '../content/assessment.ts';
import type { Selector } from '../../../plugin/kinds.ts';
import type { Mentions } from '../mentions.ts';
import { BEGUN_AT, bodyOf } from './rewrite.ts';
import { statusOf, type ObjectVersion } from './versions.ts';

export interface ObjectAssessment extends FileAssessment {
  name: string;
  version: ObjectVersion;
  begunAt: number;
}

export interface BucketSearch {
  client: S3;
  prefix: string;
  selector: Selector;
  mentions: Mentions;
}

/** What is to become of each version of one object. */
export async function findingsIn(
  history: readonly ObjectVersion[],
  search: BucketSearch,
): Promise<ObjectAssessment[]> {
  const { client, prefix, mentions } = search;
  // S3 keeps times to the second.
  const selector = { ...search.selector, since: search.selector.since - (search.selector.since % 1000) };
  const path = history[0]?.at.Key.slice(prefix.length) ?? '';
  const versions = history.filter(({ isMarker }) => !isMarker);
  const changedAt = versions.reduce((last, { time }) => Math.max(last, time), 0);
  const isNamed = mentions.areIn(path);
  let begunAt = versions.reduce((first, { time }) => Math.min(first, time), Infinity);
  if (changedAt >= selector.since && (begunAt > selector.until || mentions.areEverywhere))
    for (const version of versions) begunAt = Math.min(begunAt, await notedBeginning(client, version));

  async function examine(version: ObjectVersion): Promise<FileAssessment> {
    const { size, time } = version;
    const file: StoredFile = {
      path,
      size,
      begunAt: time,
      changedAt: time,
      open: () => open(client, version),
    };
    const isInWindow = time >= selector.since && time <= selector.until;
    if (changedAt < selector.since || begunAt > selector.until) return {};
    if (isNamed && !mentions.areEverywhere) return assessFile(file, selector, mentions);
    // The versions of a line file are one file at different times: each may repeat the rows of those before it.
    const isLineFile = (!isInWindow || mentions.areEverywhere) && (await hasRows(file));
    if (!isLineFile) return assessFile(file, selector, mentions);
    return assessFile(
      { ...file, begunAt, changedAt: mentions.areEverywhere ? time : changedAt },
      selector,
      mentions,
    );
  }

  const findings: ObjectAssessment[] = [];
  const note = (version: ObjectVersion, verdict: FileAssessment): void => {
    const which = `${version.isMarker ? 'delete marker' : 'version'} ${version.at.VersionId}`;
    findings.push({
      ...verdict,
      version,
      begunAt,
      name: version.isCurrent && !version.isMarker ? path : `${path} (${which})`,
    });
  };
  for (const version of versions) {
    const verdict = await examine(version).catch((error: unknown): FileAssessment => {
      if (statusOf(error) === 404) return {};
      throw error;
    });
    // An old version cannot be rewritten, since whatever is put becomes the current one.
    if (verdict.removal ?? verdict.blindness)
      note(version, verdict.removal && !version.isCurrent ? WHOLE : verdict);
  }
  // A marker holds only a name. It stays while it hides a version that stays, which would otherwise come back.
  if (isNamed && findings.filter(({ removal }) => removal).length === versions.length)
    for (const marker of history) if (marker.isMarker && marker.time >= selector.since) note(marker, WHOLE);
  return findings;
}

async function hasRows(file: StoredFile): Promise<boolean> {
  if (formatByName(file.path)) return true;
  return lineFormatOf(file).then(Boolean, (error: unknown) => {
    if (error instanceof UnsearchableError) return false;
    throw error;
  });
}

async function notedBeginning(client: S3, { at, time }: ObjectVersion): Promise<number> {
  const head = await client.headObject(at).catch((error: unknown) => {
    if ([400, 403, 404].includes(statusOf(error) ?? 0)) return undefined;
    throw error;
  });
  return Number(head?.Metadata?.[BEGUN_AT]) || time;
}

function open(client: S3, { at }: ObjectVersion): ReturnType<StoredFile['open']> {
  return client.getObject(at).then(bodyOf, (error: unknown) => {
    if (error instanceof Error && error.name === 'InvalidObjectState')
      throw new UnsearchableError('it is archived, and must be restored to be read');
    if (statusOf(error) === 403) throw new UnsearchableError('the key may not read it, or lacks kms:Decrypt');
    if (statusOf(error) === 400)
      throw new UnsearchableError('S3 would not give it, as for an object under a customer key');
    throw error;
  });
}
