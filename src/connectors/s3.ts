import { Readable } from 'node:stream';
import type { ListObjectVersionsOutput, S3 } from '@aws-sdk/client-s3';
import { inBatches } from '../batches.ts';
import type { ConfigOf } from '../config/connectors.ts';
import { readSecret } from '../config/secrets.ts';
import { InputError } from '../errors.ts';
import { optionalClient } from './clients.ts';
import { statusError, TIMEOUT_MS } from './http.ts';
import type { DataStore, Selector, Declaration } from './kinds.ts';
import { Mentions } from './mentions.ts';
import { EVERY_PART, termsFor } from './selector.ts';

const AT_ONCE = 8;

interface Version {
  at: { Bucket: string; Key: string; VersionId: string | undefined };
  isMarker: boolean;
}

/** A bucket of exports. Each version of an object is a record, since a plain delete only hides the old ones. */
export function s3(config: ConfigOf<'s3'>, { name, root }: Declaration): DataStore {
  const { bucket: Bucket, prefix } = config;

  async function* pages(client: S3): AsyncGenerator<ListObjectVersionsOutput> {
    let page: ListObjectVersionsOutput | undefined;
    do {
      const after = { KeyMarker: page?.NextKeyMarker, VersionIdMarker: page?.NextVersionIdMarker };
      page = await client.listObjectVersions({ Bucket, Prefix: prefix, ...after });
      yield page;
    } while (page.IsTruncated);
  }

  async function matching(client: S3, selector: Selector): Promise<Version[]> {
    const mentions = new Mentions(termsFor(name, EVERY_PART, selector));
    // S3 keeps times to the second.
    const since = selector.since - (selector.since % 1000);
    const open = async ({ at }: Version): Promise<Readable> => {
      const { Body } = await client.getObject(at);
      return Body instanceof Readable ? Body : Readable.from([]);
    };
    const found: Version[] = [];
    const markers: Version[] = [];
    const spared = new Set<string>();
    for await (const { Versions = [], DeleteMarkers = [] } of pages(client)) {
      await forEach(Versions, async ({ Key = '', VersionId, LastModified }) => {
        const version = { at: { Bucket, Key, VersionId }, isMarker: false };
        const path = Key.slice(prefix.length);
        const time = Number(LastModified);
        const isInWindow = time >= since && time <= selector.until;
        if (isInWindow && (await mentions.areInFile(path, () => open(version)))) found.push(version);
        else if (mentions.areIn(path)) spared.add(Key);
      });
      for (const { Key = '', VersionId, LastModified } of DeleteMarkers) {
        if (Number(LastModified) >= since && mentions.areIn(Key.slice(prefix.length)))
          markers.push({ at: { Bucket, Key, VersionId }, isMarker: true });
      }
    }
    // A marker holds only a name. It stays while it hides a version that stays, which would otherwise come back.
    return [...found, ...markers.filter(({ at }) => !spared.has(at.Key))];
  }

  async function using<T>(use: (client: S3) => Promise<T>): Promise<T> {
    const sdk = await optionalClient(name, '@aws-sdk/client-s3', import('@aws-sdk/client-s3'));
    // All is given here, so that the SDK never falls back on a profile or an instance's metadata service.
    const client = new sdk.S3({
      region: config.region,
      endpoint: config.endpoint,
      forcePathStyle: config.endpoint !== undefined,
      defaultsMode: 'standard',
      credentials: {
        accessKeyId: readSecret(config.accessKeyId, root),
        secretAccessKey: readSecret(config.secretAccessKey, root),
        sessionToken: config.sessionToken && readSecret(config.sessionToken, root),
      },
      requestHandler: { connectionTimeout: TIMEOUT_MS, socketTimeout: TIMEOUT_MS },
    });
    try {
      return await use(client);
    } catch (error) {
      if (error instanceof InputError) throw error;
      throw statusError(
        name,
        error instanceof sdk.S3ServiceException ? error.$metadata.httpStatusCode : undefined,
      );
    } finally {
      client.destroy();
    }
  }

  return {
    selectsBy: EVERY_PART,
    count: (selector) => using(async (client) => (await matching(client, selector)).length),
    remove: (selector) =>
      using(async (client) => {
        const found = await matching(client, selector);
        const locked = new Set<string>();
        const remove = async (version: Version): Promise<void> => {
          await client.deleteObject(version.at).catch(async (error: unknown) => {
            if (version.isMarker || (await lockOf(client, version)) === undefined) throw error;
            locked.add(version.at.Key);
          });
        };
        await forEach(
          found.filter(({ isMarker }) => !isMarker),
          remove,
        );
        await forEach(
          found.filter(({ isMarker, at }) => isMarker && !locked.has(at.Key)),
          remove,
        );
      }),
    lockedUntil: (selector) =>
      using(async (client) => {
        const versions = (await matching(client, selector)).filter(({ isMarker }) => !isMarker);
        let last = 0;
        await forEach(versions, async (version) => {
          const until = (await lockOf(client, version)) ?? Infinity;
          last = Math.max(last, until);
        });
        return last > 0 && last < Infinity ? last : undefined;
      }),
  };
}

/** When Object Lock lets a version go, if it has hold of it. A legal hold in S3 has no end. */
async function lockOf(client: S3, { at }: Version): Promise<number | undefined> {
  const head = await client.headObject(at);
  const until = head.ObjectLockLegalHoldStatus === 'ON' ? Infinity : Number(head.ObjectLockRetainUntilDate);
  return until > Date.now() ? until : undefined;
}

async function forEach<T>(items: readonly T[], use: (item: T) => Promise<void>): Promise<void> {
  for (const batch of inBatches(items, AT_ONCE)) await Promise.all(batch.map(use));
}
