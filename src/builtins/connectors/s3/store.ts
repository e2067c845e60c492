import type { S3 } from '@aws-sdk/client-s3';
import { z } from 'zod';
import { Url } from '../../../config/fields.ts';
import { readSecret, Secret } from '../../../config/secrets.ts';
import { InputError } from '../../../errors.ts';
import { defineConnector } from '../../../plugin/connector.ts';
import { optionalClient } from '../clients.ts';
import { surveyOf } from '../content/assessment.ts';
import { statusError, TIMEOUT_MS } from '../../../plugin/http.ts';
import type { DataStore, Selector, Declaration, Survey } from '../../../plugin/kinds.ts';
import { Mentions } from '../mentions.ts';
import { EVERY_PART, countRecords, termsFor, withPseudonyms } from '../../../plugin/selector.ts';
import { type ObjectAssessment, findingsIn } from './findings.ts';
import { putWithoutRows } from './rewrite.ts';
import { histories, lockOf, mapSome, statusOf, type ObjectVersion } from './versions.ts';

const Settings = z.strictObject({
  bucket: z.string().min(1),
  prefix: z.string().default(''),
  region: z.string().min(1),
  endpoint: Url.optional(),
  accessKeyId: Secret,
  secretAccessKey: Secret,
  sessionToken: Secret.optional(),
});
type Settings = z.infer<typeof Settings>;

export const s3 = defineConnector({ type: 's3', settings: Settings, data: openDataStore });

/** A bucket of exports. Every version of an object is searched, since a plain delete only hides the old ones. */
function openDataStore(config: Settings, { name, root }: Declaration): DataStore {
  const { bucket, prefix } = config;

  /** The findings of each object that has any. */
  async function findings(client: S3, selector: Selector): Promise<ObjectAssessment[][]> {
    const mentions = new Mentions(withPseudonyms(termsFor(name, EVERY_PART, selector), selector));
    const search = { client, prefix, selector, mentions };
    const found: ObjectAssessment[][] = [];
    for await (const objects of histories(client, bucket, prefix))
      found.push(
        ...(await mapSome(objects, (history) => findingsIn(history, search))).filter((one) => one.length > 0),
      );
    return found;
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
      // Otherwise it prints its own warnings among a command's output.
      logger: { debug() {}, info() {}, warn() {}, error() {} },
      requestHandler: { connectionTimeout: TIMEOUT_MS, socketTimeout: TIMEOUT_MS },
    });
    try {
      return await use(client);
    } catch (error) {
      if (error instanceof InputError) throw error;
      throw statusError(name, statusOf(error));
    } finally {
      client.destroy();
    }
  }

  const survey = (selector: Selector): Promise<Survey> =>
    using(async (client) => surveyOf((await findings(client, selector)).flat()));
  return {
    selectsBy: EVERY_PART,
    outOfReach: [`Replicas of ${name} in other buckets, and its unfinished uploads.`],
    survey,
    count: async (selector) => countRecords(await survey(selector)),
    remove: (selector) =>
      using(async (client) => {
        const failures: unknown[] = [];
        await mapSome(await findings(client, selector), (object) =>
          removeFrom(client, object).catch((error: unknown) => void failures.push(error)),
        );
        if (failures.length > 0) throw failures[0];
      }),
    lockedUntil: (selector) =>
      using(async (client) => {
        const left = (await findings(client, selector))
          .flat()
          .filter(({ removal, version }) => removal && !version.isMarker);
        const ends = await mapSome(left, ({ version }) => lockOf(client, version));
        const last = ends.reduce<number>((latest, end = Infinity) => Math.max(latest, end), 0);
        return last > 0 && last < Infinity ? last : undefined;
      }),
  };
}

/** Old versions first and markers last, so that no deletion brings an old version with the leak back as the current one. */
async function removeFrom(client: S3, object: readonly ObjectAssessment[]): Promise<void> {
  const order = ({ version }: ObjectAssessment): number => (version.isMarker ? 2 : Number(version.isCurrent));
  let isAnyLocked = false;
  for (const { version, removal, begunAt } of object.toSorted((a, b) => order(a) - order(b))) {
    if (!removal || (version.isMarker && isAnyLocked)) continue;
    try {
      if (removal.rows && !(await putWithoutRows(client, version, removal.rows, begunAt))) continue;
    } catch (error) {
      // Somebody has put or deleted it meanwhile. The read-back shows what is there now.
      if ([404, 409, 412].includes(statusOf(error) ?? 0)) continue;
      throw error;
    }
    if (!(await deleteUnlessLocked(client, version))) isAnyLocked = true;
  }
}

async function deleteUnlessLocked(client: S3, version: ObjectVersion): Promise<boolean> {
  try {
    await client.deleteObject(version.at);
    return true;
  } catch (error) {
    if (version.isMarker || (await lockOf(client, version)) === undefined) throw error;
    return false;
  }
}
