import { createReadStream } from 'node:fs';
import { mkdtemp, rm, stat, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import type { GetObjectOutput, S3 } from '@aws-sdk/client-s3';
import { type RowFilter, withoutRows } from '../content/line-files.ts';
import { reading } from '../content/search.ts';
import type { ObjectVersion } from './versions.ts';

/** In a rewritten object's metadata: when its oldest rows may have been written, which its own time no longer shows. */
export const BEGUN_AT = 'firebreak-begun-at';

/**
 * Puts the object again without the rows, unless somebody else has put it since it was listed.
 * Says whether the version that had them is still there to delete.
 */
export async function putWithoutRows(
  client: S3,
  { at, etag }: ObjectVersion,
  rows: RowFilter,
  begunAt: number,
): Promise<boolean> {
  const { Bucket, Key } = at;
  const folder = await mkdtemp(join(tmpdir(), 'firebreak-'));
  try {
    // S3 must be told the length before the first byte.
    const draft = join(folder, 'draft');
    const object = await client.getObject({ ...at, IfMatch: etag });
    await reading(bodyOf(object), (chunks) => writeFile(draft, withoutRows(chunks, rows)));
    const { TagSet = [] } = object.TagCount ? await client.getObjectTagging(at) : {};
    const tags = TagSet.map((tag) =>
      [tag.Key, tag.Value].map((text = '') => encodeURIComponent(text)).join('='),
    );
    const { VersionId } = await client.putObject({
      Bucket,
      Key,
      IfMatch: etag,
      ...settingsOf(object),
      Metadata: { ...object.Metadata, [BEGUN_AT]: String(begunAt) },
      Tagging: tags.join('&') || undefined,
      ContentLength: (await stat(draft)).size,
      Body: createReadStream(draft),
    });
    // Without versioning, the new object has taken the old one's id.
    return (VersionId ?? 'null') !== (at.VersionId ?? 'null');
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export function bodyOf({ Body }: GetObjectOutput): Readable {
  return Body instanceof Readable ? Body : Readable.from([]);
}

function settingsOf(object: GetObjectOutput): object {
  const kept = [
    'CacheControl',
    'ContentDisposition',
    'ContentEncoding',
    'ContentLanguage',
    'ContentType',
    'StorageClass',
    'ServerSideEncryption',
    'SSEKMSKeyId',
    'BucketKeyEnabled',
  ] as const;
  return Object.fromEntries(kept.map((setting) => [setting, object[setting]]));
}
