import type { ListObjectVersionsOutput, S3 } from '@aws-sdk/client-s3';
import { inBatches } from '../../../batches.ts';
import { valueAt } from '../../../data.ts';

const AT_ONCE = 8;

export interface ObjectVersion {
  at: { Bucket: string; Key: string; VersionId: string | undefined };
  etag: string | undefined;
  size: number;
  time: number;
  isCurrent: boolean;
  isMarker: boolean;
}

/** The objects under a prefix, some at a time, each as all of its versions and delete markers. */
export async function* histories(
  client: S3,
  Bucket: string,
  Prefix: string,
): AsyncGenerator<ObjectVersion[][]> {
  const byKey = new Map<string, ObjectVersion[]>();
  let page: ListObjectVersionsOutput | undefined;
  do {
    const after = { KeyMarker: page?.NextKeyMarker, VersionIdMarker: page?.NextVersionIdMarker };
    page = await client.listObjectVersions({ Bucket, Prefix, ...after });
    const listed = [
      ...(page.Versions ?? []).map((version) => ({ ...version, isMarker: false })),
      ...(page.DeleteMarkers ?? []).map((marker) => ({
        ...marker,
        ETag: undefined,
        Size: 0,
        isMarker: true,
      })),
    ];
    for (const { Key = '', VersionId, ETag, Size = 0, LastModified, IsLatest = false, isMarker } of listed) {
      const history = byKey.get(Key) ?? [];
      history.push({
        at: { Bucket, Key, VersionId },
        etag: ETag,
        size: Size,
        time: Number(LastModified),
        isCurrent: IsLatest,
        isMarker,
      });
      byKey.set(Key, history);
    }
    // The last key may have more versions on the next page.
    const unfinished = page.IsTruncated ? listed.map(({ Key = '' }) => Key).reduce(later, '') : undefined;
    const finished = [...byKey].filter(([key]) => key !== unfinished);
    for (const [key] of finished) byKey.delete(key);
    yield finished.map(([, history]) => history);
  } while (page.IsTruncated);
}

/** S3 orders keys by their bytes in UTF-8. */
function later(a: string, b: string): string {
  return Buffer.compare(Buffer.from(a), Buffer.from(b)) > 0 ? a : b;
}

/** When Object Lock lets a version go, if it has hold of it. A legal hold in S3 has no end. */
export async function lockOf(client: S3, { at }: ObjectVersion): Promise<number | undefined> {
  const head = await client.headObject(at);
  const until = head.ObjectLockLegalHoldStatus === 'ON' ? Infinity : Number(head.ObjectLockRetainUntilDate);
  return until > Date.now() ? until : undefined;
}

/** The status of an error that S3 itself answered. */
export function statusOf(error: unknown): number | undefined {
  const status = valueAt(error, '$metadata.httpStatusCode');
  return typeof status === 'number' && status > 299 ? status : undefined;
}

export async function mapSome<T, R>(items: readonly T[], use: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (const batch of inBatches(items, AT_ONCE)) results.push(...(await Promise.all(batch.map(use))));
  return results;
}
