import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { until } from '../patience.ts';
import { ENVIRONMENT, GUARD_MODULE } from './firebreak.ts';
import { serveHttp } from './http.ts';
import { Link } from './link.ts';
import { PSEUDONYM_KEY } from './project.ts';

/** The ways in which people deploy the guard. */
export const POD_KINDS = {
  guarded: {},
  'keep-last': { whenUnreachable: 'keep-last' },
  observing: { lease: 'observe' },
  leaseless: { lease: 'none' },
  'lease-only': { file: 'events.jsonl' },
  unguarded: { lease: 'none', file: 'events.jsonl' },
  'foreign-key': {},
  /** It has no guard, and calls through a gateway. */
  gateway: {},
};

/** One process of the agent, behind a link of its own. */
export class Pod {
  readonly link = new Link();
  readonly name: string;
  readonly kind: keyof typeof POD_KINDS;
  /** `vanished`: it ended with no goodbye that Firebreak could hear. */
  state: 'running' | 'left' | 'vanished' = 'running';
  isStatedGone = false;
  /** By the server's clock. */
  startedAt = Infinity;
  #process;
  #ended;
  #service;
  readonly #jobs = new Map();

  constructor(name, kind) {
    this.name = name;
    this.kind = kind;
  }

  async start({ firebreak, agent, service, prompt, pods }, token) {
    // A gateway reads a call's other arguments from its body, and they differ between attempts.
    const orderIn = ({ text }) => JSON.stringify({ order_id: JSON.parse(text).order_id });
    this.#service = await serveHttp((request) =>
      service.answer(this, { ...request, text: orderIn(request) }),
    );
    const server = { url: await this.link.open(firebreak), token };
    const settings = {
      guardModule: GUARD_MODULE,
      hasGateway: this.kind === 'gateway',
      // A server can see a process on its own machine end, and only the pods of place b are there.
      machine: this.name.startsWith('a') ? 'elsewhere' : undefined,
      options: { agent, server, ...POD_KINDS[this.kind] },
      serviceUrl: this.#service.url,
      promptLabel: prompt.label,
      firstSerial: 1000 * pods.indexOf(this),
    };
    const key = this.kind === 'foreign-key' ? 'f'.repeat(64) : PSEUDONYM_KEY;
    this.#process = fork(join(import.meta.dirname, 'agent.mjs'), [JSON.stringify(settings)], {
      cwd: join(firebreak.root, agent),
      env: { ...ENVIRONMENT, HOSTNAME: `${agent}-${this.name}`, PSEUDONYM_KEY: key },
      // It lives for seconds, so optimising its code would cost more than it saves.
      execArgv: ['--no-opt', '--liftoff-only'],
    });
    this.#ended = once(this.#process, 'exit');
    let isReady = false;
    this.#process.on('message', (id) => (id === 'ready' ? (isReady = true) : this.#jobs.get(id)()));
    await until(`pod ${this.name} is up`, () => isReady && (!this.hasLease || this.link.replica));
    this.startedAt = firebreak.now();
  }

  /** Hands the agent a job, and waits until it has done or been refused each act. */
  work(job) {
    const id = this.#jobs.size;
    const done = new Promise((resolve) => this.#jobs.set(id, resolve));
    this.#process.send({ ...job, id });
    return Promise.race([done, this.#ended]);
  }

  async stop(signal: 'SIGTERM' | 'SIGKILL') {
    if (this.state !== 'running') return;
    this.state = signal === 'SIGTERM' && this.link.state === 'up' ? 'left' : 'vanished';
    this.#process?.kill(signal);
    await this.#ended;
    this.link.close();
    this.#service.close();
  }

  get hasLease() {
    return POD_KINDS[this.kind].lease !== 'none';
  }

  get obeysHalts() {
    return POD_KINDS[this.kind].lease === undefined;
  }

  /** Whether it sends its events, can be asked if that was all of them, and has the server's pseudonyms. */
  get isTraceable() {
    return this.hasLease && !POD_KINDS[this.kind].file && this.kind !== 'foreign-key';
  }
}
