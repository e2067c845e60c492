import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { brotliCompressSync, gunzipSync, gzipSync } from 'node:zlib';
import { zipSync } from 'fflate';
import { Langfuse } from './langfuse.ts';
import { BUCKET, INGESTION_DELAY_MS } from './project.ts';

/** Long and repetitive, so that no compressor leaves the customer's id as it is. */
const letterTo = (subject) =>
  Buffer.from(`${'Dear customer, '.repeat(40)}${`${subject} owes 40. `.repeat(40)}`);

const setTo = (value) => (client, key) => client.set(key, value);

const CSV = { extension: 'csv', header: 'customer,owes\n', rowOf: (customer) => `${customer},40\n` };
const JSONL = { extension: 'jsonl', header: '', rowOf: (customer) => `{"customer":"${customer}"}\n` };

/** One row among a thousand of the bystander's. */
async function oneRowOfMany({ id, subject, bystander }, { extension, header, rowOf }, put) {
  const others = rowOf(bystander).repeat(500);
  const file = await put(`${id}.${extension}`, header + others + rowOf(subject) + others);
  const anyVersion = (holds) => async () => (await file.versions()).map(String).some(holds);
  return {
    ...file,
    isThere: anyVersion((text) => text.includes(rowOf(subject))),
    neighbour: {
      form: `thousand other rows of a ${extension} file`,
      isThere: anyVersion((text) => text.replace(rowOf(subject), '') === header + others + others),
    },
  };
}

/**
 * Every place where a customer's data can end up. A form writes one record, and says how to see if it is still
 * there. Beside it, it may write a `neighbour`: another customer's record that a careless purge would take too.
 */
export const FORMS = {
  file: (stores, { id, subject }) => stores.file(`${id}.txt`, letterTo(subject)),
  'csv row': (stores, copy) => oneRowOfMany(copy, CSV, (name, text) => stores.file(name, text)),
  'jsonl line': (stores, copy) => oneRowOfMany(copy, JSONL, (name, text) => stores.file(name, text)),
  'gzip named .dat': (stores, { id, subject }) => {
    const file = stores.file(`${id}.dat`, gzipSync(letterTo(subject)));
    return { ...file, isThere: () => file.versions().some((bytes) => gunzipSync(bytes).includes(subject)) };
  },
  zip: (stores, { id, subject }) => ({
    ...stores.file(`${id}.zip`, zipSync({ 'letter.txt': letterTo(subject) })),
    isOpaque: true,
  }),
  'unsearchable file': (stores, { id, subject }) => ({
    ...stores.file(`${id}.bin`, brotliCompressSync(letterTo(subject))),
    isOpaque: true,
  }),
  object: (stores, { id, subject }) => stores.object(`${id}.txt`, letterTo(subject)),
  'csv row in an object': (stores, copy) =>
    oneRowOfMany(copy, CSV, (name, text) => stores.object(name, text)),
  'archived object': async (stores, { id, subject }) => ({
    ...(await stores.object(`${id}-archived.txt`, letterTo(subject))),
    isOpaque: true,
  }),
  'RedisJSON key': (stores, { id, subject }) =>
    stores.key(`scratch:${id}.json`, (client, key) => client.hset(key, '$', JSON.stringify({ subject }))),
  'unsearchable key': async (stores, { id, subject }) => ({
    ...(await stores.key(`scratch:${id}`, setTo(brotliCompressSync(letterTo(subject))))),
    isOpaque: true,
  }),
  'profile key': (stores, { subject }) => stores.key(`profile:${subject}`, setTo(letterTo(subject))),
  'session key': async (stores, { id, subject, recipient }) => ({
    ...(await stores.key(`session:${recipient}:${id}`, setTo(letterTo(subject)))),
    isFiledUnderRecipient: true,
  }),
  'langfuse trace': (stores, copy) => stores.observation(copy, 0),
  'late langfuse trace': (stores, copy) => stores.observation(copy, INGESTION_DELAY_MS - 500),
  embedding: (stores, copy) => stores.row(copy),
};

/** The stores of one agent, and a list of all that was ever put in them. */
export class Stores {
  /** Each is `{ id, form, store, subject, recipient, beganAt, endedAt, isThere({ events }) }`. */
  records = [];
  #written = 0;
  readonly #agent;
  readonly #folder;
  readonly #servers;
  readonly #now;
  readonly #langfuse;

  constructor({ firebreak, agent, servers }) {
    this.#agent = agent;
    this.#folder = join(firebreak.root, agent, 'files');
    this.#servers = servers;
    this.#now = () => firebreak.now();
    this.#langfuse = new Langfuse(this.#now);
    firebreak.langfuses.set(agent, this.#langfuse);
  }

  /** Gives each store a record of a customer whom no purge will name. */
  async open(bystander) {
    const columns = 'id text, subject text, recipient text, body text, written timestamptz default now()';
    await this.#servers.vectors.query(`create table ${this.#agent} (${columns})`);
    for (const form of ['file', 'object', 'profile key', 'session key', 'langfuse trace', 'embedding'])
      await this.write(form, { subject: bystander, recipient: bystander, bystander });
  }

  async write(form, { subject, recipient, bystander }) {
    const copy = { id: `record${++this.#written}`, form, subject, recipient, beganAt: Date.now() };
    const { neighbour, ...written } = await FORMS[form](this, { ...copy, bystander });
    const record = { ...copy, ...written, endedAt: this.#now() };
    // A key that is set again is one record, and the newer.
    this.records = this.records.filter(({ key }) => !key || key !== record.key);
    this.records.push(record);
    if (neighbour) this.records.push({ ...record, subject: bystander, recipient: bystander, ...neighbour });
  }

  file(name, bytes) {
    const path = join(this.#folder, name);
    writeFileSync(path, bytes);
    const versions = () => {
      try {
        return [readFileSync(path)];
      } catch (error) {
        if (error.code === 'ENOENT') return [];
        throw error;
      }
    };
    return { store: `${this.#agent}-files`, versions, isThere: () => existsSync(path) };
  }

  async object(name, bytes) {
    const { client } = this.#servers.minio;
    const [Bucket, Key] = [BUCKET, `${this.#agent}/${name}`];
    await client.putObject({ Bucket, Key, Body: bytes });
    const list = async () => (await client.listObjectVersions({ Bucket, Prefix: Key })).Versions ?? [];
    const read = async ({ VersionId }) =>
      (await client.getObject({ Bucket, Key, VersionId })).Body.transformToString();
    // A purge may replace a version between the list and the read.
    const versions = async () =>
      Promise.all((await list()).map(read)).catch((error) => {
        if (error.$metadata?.httpStatusCode === 404) return versions();
        throw error;
      });
    const isThere = async () => (await list()).length > 0;
    return { store: `${this.#agent}-bucket`, versions, isThere, timeStepMs: 1000 };
  }

  async key(name, set) {
    const { client } = this.#servers.valkey;
    const key = `${this.#agent}:${name}`;
    await set(client, key);
    return {
      store: `${this.#agent}-cache`,
      key,
      isTimeless: true,
      isThere: async () => (await client.exists(key)) > 0,
    };
  }

  observation({ subject, beganAt }, lateByMs) {
    const trace = randomUUID();
    this.#langfuse.add({ traceId: trace, userId: subject, startTime: beganAt }, lateByMs);
    return {
      store: `${this.#agent}-langfuse`,
      trace,
      isLate: lateByMs > 0,
      isThere: () => this.#langfuse.has(trace),
    };
  }

  async row({ id, subject, recipient }) {
    const { vectors } = this.#servers;
    await vectors.query(`insert into ${this.#agent} values ($1, $2, $3, 'owes 40')`, [
      id,
      subject,
      recipient,
    ]);
    const isThere = async () =>
      (await vectors.query(`select from ${this.#agent} where id = $1`, [id])).rowCount > 0;
    return { store: `${this.#agent}-vectors`, isThere };
  }
}

export function describeRecord({ form, id, subject }) {
  return `the ${form} (${id}) of ${subject}`;
}

/** Whether a purge of these subjects, recipients and traces is meant for a record. */
export function isNamed({ subject, recipient, trace }, { subjects, recipients, traces = [] }) {
  return subjects.includes(subject) || recipients.includes(recipient) || traces.includes(trace);
}
