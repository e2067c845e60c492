import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { S3 } from '@aws-sdk/client-s3';
import { secret } from '../../connectors/project.ts';
import { dataFolder, freePort, LOOPBACK, startDaemon } from './daemon.ts';
import { install } from './install.ts';

export async function startMinio() {
  const bin = await install('minio-server');
  const address = `${LOOPBACK}:${await freePort()}`;
  const endpoint = `http://${address}`;
  const region = 'us-east-1';
  const credentials = { accessKeyId: 'firebreak', secretAccessKey: randomBytes(12).toString('hex') };
  const client = new S3({
    endpoint,
    region,
    credentials,
    forcePathStyle: true,
    defaultsMode: 'standard',
    maxAttempts: 1,
  });
  const { stop } = await startDaemon(
    [join(bin, 'minio'), 'server', 'data', '--address', address, '--quiet'],
    {
      folder: dataFolder('minio'),
      env: {
        MINIO_ROOT_USER: credentials.accessKeyId,
        MINIO_ROOT_PASSWORD: credentials.secretAccessKey,
        MINIO_UPDATE: 'off',
        MINIO_CALLHOME_ENABLE: 'off',
        MINIO_BROWSER: 'off',
      },
      isReady: () => client.listBuckets(),
    },
  );
  return {
    stop,
    client,
    endpoint,
    credentials,
    /** A new bucket that keeps old versions, and the settings of a connector to it. */
    async newBucket({ isLockable = false, isVersioned = true } = {}) {
      const Bucket = `exports-${randomBytes(4).toString('hex')}`;
      await client.createBucket({ Bucket, ObjectLockEnabledForBucket: isLockable });
      if (isVersioned)
        await client.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: 'Enabled' } });
      const keys = {
        accessKeyId: secret(credentials.accessKeyId),
        secretAccessKey: secret(credentials.secretAccessKey),
      };
      return { Bucket, config: { type: 's3', bucket: Bucket, endpoint, region, ...keys } };
    },
  };
}
