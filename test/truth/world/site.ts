import { Pool } from 'pg';
import { startMinio } from '../../integration/servers/minio.ts';
import { startPostgres } from '../../integration/servers/postgres.ts';
import { startValkey } from '../../integration/servers/valkey.ts';
import { Firebreak } from './firebreak.ts';
import { BUCKET } from './project.ts';
import { withArchive, withJsonModule } from './vendors.ts';

/** A project's agents are fixed when its server starts, so a new server takes over once they are used up. */
const AGENTS_PER_SERVER = 40;

/** The servers that sequences share. Each sequence gets an agent that no other has had. */
export class Site {
  #servers;
  #agents = 0;
  readonly #installs = new Set();

  async open() {
    const [postgres, valkey, minio] = await Promise.all([startPostgres(), startValkey(), startMinio()]);
    await minio.client.createBucket({ Bucket: BUCKET });
    await minio.client.putBucketVersioning({
      Bucket: BUCKET,
      VersioningConfiguration: { Status: 'Enabled' },
    });
    const vectorsUrl = await postgres.newDatabase();
    this.#servers = {
      postgres,
      valkey,
      minio,
      s3: await withArchive(minio.endpoint),
      redis: await withJsonModule(valkey.url),
      vectorsUrl,
      vectors: new Pool({ connectionString: vectorsUrl, max: 4 }),
    };
  }

  /** @param isPrivate The sequence stops the server or moves its clock, so nobody else may use that one. */
  async lend(database: string, isPrivate: boolean) {
    const fits = (one) => one.database === database && one.unused.length > 0;
    const install = (!isPrivate && [...this.#installs].find(fits)) || this.#install(database, isPrivate);
    const agent = install.unused.shift();
    install.inUse++;
    const giveBack = async () => {
      if (--install.inUse === 0 && install.unused.length === 0) await this.#uninstall(install);
    };
    await install.ready;
    return { firebreak: install.firebreak, agent, servers: this.#servers, giveBack };
  }

  async close() {
    await Promise.all([...this.#installs].map((install) => this.#uninstall(install)));
    const { postgres, valkey, minio, s3, redis, vectors } = this.#servers;
    await Promise.all([vectors.end(), s3.close(), redis.close()]);
    await Promise.all([postgres.stop(), valkey.stop(), minio.stop()]);
  }

  #install(database, isPrivate) {
    const agents = Array.from({ length: isPrivate ? 1 : AGENTS_PER_SERVER }, () => `bot${++this.#agents}`);
    const firebreak = new Firebreak({ agents, database, isPrivate, servers: this.#servers });
    const install = { database, unused: [...agents], inUse: 0, firebreak, ready: firebreak.install() };
    this.#installs.add(install);
    return install;
  }

  async #uninstall(install) {
    this.#installs.delete(install);
    await install.firebreak.uninstall();
  }
}
