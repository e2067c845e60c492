import { execFile } from 'node:child_process';
import { closeSync, existsSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { startChild } from '../../../src/pods/child.ts';
import { json } from '../../../stubs/stub.ts';
import { dataFolder } from '../../integration/servers/daemon.ts';
import { CHECKOUT } from '../../support/folder.ts';
import { PATIENCE_MS, until } from '../patience.ts';
import { send, serveHttp } from './http.ts';
import { Cancellations } from './payouts.ts';
import { PSEUDONYM_KEY, writeProject } from './project.ts';

/** The folder whose `dist` is on trial. */
const BUILD = process.env.FIREBREAK_BUILD || CHECKOUT;
const manifest = join(BUILD, 'package.json');
const BIN = join(BUILD, JSON.parse(readFileSync(manifest, 'utf8')).bin.firebreak);
export const GUARD_MODULE = createRequire(manifest).resolve('firebreak/guard');

/** None of the user's own servers, tokens or proxies. */
const { PATH, HOME, TMPDIR, XDG_CACHE_HOME } = process.env;
export const ENVIRONMENT = { PATH, HOME, TMPDIR, XDG_CACHE_HOME };

/** One `firebreak serve` with its own Temporal, known only by its HTTP API, its CLI and its log. */
export class Firebreak {
  readonly root = dataFolder('truth');
  /** What PagerDuty was sent. */
  readonly pages = [];
  /** Each agent's Langfuse. */
  readonly langfuses = new Map();
  readonly cancellations = new Cancellations();
  url = '';
  starts = 0;
  isTightened = false;
  readonly #options;
  readonly #tokens = {};
  #env;
  #stubs;
  #process;
  #aheadMs = 0;

  constructor(options: { agents: string[]; database: string; isPrivate: boolean; servers }) {
    this.#options = options;
  }

  async install() {
    const { servers } = this.#options;
    this.#stubs = await serveHttp((request) => this.#answerAsVendor(request));
    this.#env = {
      ...ENVIRONMENT,
      PSEUDONYM_KEY,
      STUB_KEY: 'stub-key',
      VALKEY_URL: servers.redis.url,
      S3_KEY_ID: servers.minio.credentials.accessKeyId,
      S3_KEY: servers.minio.credentials.secretAccessKey,
      VECTORS_URL: servers.vectorsUrl,
      CLOCK_FILE: join(this.root, 'clock'),
    };
    this.stepClock(0);
    this.#writeProject();
    await this.replaceStore();
    await this.start();
    for (const role of ['responder', 'viewer']) await this.tokenFor(role, role);
    return this;
  }

  async start() {
    const { root } = this;
    const serverFile = join(root, '.firebreak/server.json');
    rmSync(serverFile, { force: true });
    const log = openSync(join(root, 'serve.log'), 'a');
    const clock = this.#options.isPrivate ? ['--import', join(import.meta.dirname, 'clock.mjs')] : [];
    this.#process = startChild([process.execPath, ...clock, BIN, 'serve', '--port', '0'], {
      cwd: root,
      env: this.#env,
      stdio: ['ignore', log, log],
    });
    closeSync(log);
    let hasEnded = false;
    void this.#process.ended.then(() => (hasEnded = true));
    await until('serve is ready', () => hasEnded || existsSync(serverFile));
    if (hasEnded) throw new Error(`serve did not start:\n${this.log()}`);
    ({ url: this.url, token: this.#tokens.admin } = JSON.parse(readFileSync(serverFile, 'utf8')));
    this.starts++;
  }

  stop(signal: 'SIGTERM' | 'SIGKILL' = 'SIGTERM') {
    // A server that is killed for being slow to stop would leave its Temporal running.
    return this.#process?.stop(signal, PATIENCE_MS);
  }

  async uninstall() {
    await this.stop();
    this.#stubs.close();
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }

  /** Leaves the project with an empty store. */
  async replaceStore() {
    rmSync(join(this.root, '.firebreak'), { recursive: true, force: true });
    const { database, servers } = this.#options;
    if (database !== 'SQLite') this.#env.DATABASE_URL = await servers.postgres.newDatabase();
  }

  tightenPolicy() {
    this.isTightened = true;
    this.#writeProject();
  }

  /** What the server's wall clock says. */
  now() {
    return Date.now() + this.#aheadMs;
  }

  stepClock(byMs: number) {
    this.#aheadMs += byMs;
    writeFileSync(`${this.#env.CLOCK_FILE}~`, String(this.#aheadMs));
    renameSync(`${this.#env.CLOCK_FILE}~`, this.#env.CLOCK_FILE);
  }

  log() {
    return readFileSync(join(this.root, 'serve.log'), 'utf8');
  }

  /** Makes a token. `api` can then ask as its holder. */
  async tokenFor(name: string, role: string) {
    return (this.#tokens[name] = (await this.api('tokens', { name, role }, 'admin')).token);
  }

  /** A body makes it a POST. A 409 gives `{ refused }`, since a state can change under any request. */
  async api(path: string, body?: object, as = 'responder') {
    const url = path.startsWith('/') ? this.url + path : `${this.url}/api/v1/${path}`;
    const { status, text } = await send(url, `Bearer ${this.#tokens[as]}`, body && JSON.stringify(body));
    const answer = JSON.parse(text);
    if (status < 300) return answer;
    if (status === 409) return { refused: answer.error };
    throw new Error(`${body ? 'POST' : 'GET'} ${path} gave ${status}: ${answer.error}`);
  }

  async metrics() {
    return (await send(`${this.url}/metrics`, '')).text;
  }

  /** Runs a command as the local administrator. */
  cli(...args: string[]): Promise<{ code; stdout: string; stderr: string }> {
    return new Promise((resolve) => {
      execFile(
        process.execPath,
        [BIN, ...args],
        { cwd: this.root, env: this.#env },
        (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr }),
      );
    });
  }

  #writeProject() {
    const { agents, database, servers } = this.#options;
    const { root, isTightened } = this;
    writeProject({
      root,
      agents,
      isTightened,
      stubsUrl: this.#stubs.url,
      s3Url: servers.s3.url,
      hasDatabase: database !== 'SQLite',
    });
  }

  async #answerAsVendor(request) {
    const [, name, target] = /^\/(\w+)(.*)$/s.exec(request.target);
    if (name === 'payouts') return this.cancellations.answer({ ...request, target });
    if (name !== 'pager') return this.langfuses.get(name).answer({ ...request, target });
    this.pages.push(JSON.parse(request.text));
    return json({ status: 'success' }, 202);
  }
}
