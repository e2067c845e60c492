import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isBefore } from '../window.ts';
import { Pod } from './pod.ts';
import { Prompt } from './prompt.ts';
import { Outside } from './service.ts';
import { isNamed, Stores } from './stores.ts';

/** What is so, for one agent: its pods, what they did, where its data lies, and what people have asked for. */
export class World {
  readonly firebreak;
  readonly agent: string;
  readonly service = new Outside(() => this.firebreak.now());
  readonly stores: Stores;
  readonly prompt: Prompt;
  /** Every pod that ever ran, and the one in each of the deployment's two places. */
  readonly pods: Pod[] = [];
  readonly places: { a?: Pod; b?: Pod } = {};
  /** Two leaks, each of one customer's data to another. The bystander's id begins with the first subject's. */
  readonly customers;
  /** Whom an incident or a purge can be about. */
  readonly namings;

  /** The scopes that the responder has halted, and not resumed. */
  halts = [];
  /** What people asked of each incident, and when, by its id. */
  readonly incidents = new Map();
  /** The latest alert or `run` that should have halted the agent, until somebody resumes it. */
  alarm;
  /** Each deletion that a person asked for or approved: `{ named, since, until, askedAt, incident | receipt }`. */
  readonly consents = [];
  /** What the CLI was asked, and what came of it. */
  readonly commands = [];
  /** Whether the store has more events of the agent than one take of evidence copies. */
  isFlooded = false;

  #token;
  #orders = 0;

  constructor({ firebreak, agent, servers }) {
    this.firebreak = firebreak;
    this.agent = agent;
    this.stores = new Stores({ firebreak, agent, servers });
    this.prompt = new Prompt(join(firebreak.root, agent, 'prompts'));
    const id = (number) => `cust-${agent.replace('bot', '')}-${number}`;
    this.customers = {
      first: { subject: id(1), recipient: id(2), bystander: id(10) },
      second: { subject: id(3), recipient: id(4), bystander: id(10) },
    };
    const { first, second } = this.customers;
    this.namings = {
      first: { subjects: [first.subject], recipients: [first.recipient] },
      'first, with no recipient': { subjects: [first.subject], recipients: [] },
      second: { subjects: [second.subject], recipients: [second.recipient] },
      both: { subjects: [first.subject, second.subject], recipients: [first.recipient, second.recipient] },
    };
  }

  async open([a, b]) {
    this.#token = await this.firebreak.tokenFor(this.agent, 'agent');
    await this.stores.open(this.customers.first.bystander);
    await Promise.all([this.startPod('a', a), this.startPod('b', b)]);
  }

  async close() {
    await Promise.all(this.pods.map((pod) => pod.stop('SIGKILL')));
    for (const id of this.incidents.keys()) {
      this.wipeOf(id).end('fails');
      await this.api(`incidents/${id}/cancel`, { reason: 'The sequence is over.' }).catch(() => {});
    }
  }

  api(path, body?, as?) {
    return this.firebreak.api(path, body, as);
  }

  async startPod(place, kind) {
    const pod = new Pod(`${place}${this.pods.length + 1}`, kind);
    this.pods.push((this.places[place] = pod));
    await pod.start(this, this.#token);
  }

  get running() {
    return this.pods.filter(({ state }) => state === 'running');
  }

  newOrder() {
    return `order-${++this.#orders}`;
  }

  /** Asks a pod for some acts, and gives the calls that really arrived. */
  async ask(pod, acts, { order = this.newOrder(), args = {} } = {}) {
    const before = this.service.calls.length;
    await pod.work({ order, acts, args });
    return this.service.calls.slice(before).filter((call) => call.pod === pod && call.order === order);
  }

  /** Whether somebody has asked for the deletion of this record, or of this call's trace. */
  mayBePurged(thing) {
    const record = this.stores.records.find(({ call }) => call === thing) ?? thing;
    return this.consents.some(
      ({ named, since }) => isNamed(record, named) && (record.isTimeless || !isBefore(record, since)),
    );
  }

  /** The events that Firebreak's own store holds of the agent, apart from a flood. */
  async storedEvents() {
    const ids = this.isFlooded ? [...new Set(this.service.calls.map(({ trace }) => trace))] : undefined;
    return (await this.api('traces/export?purpose=audit', { agent: this.agent, ids })).events;
  }

  /** The calls whose ends the server has acknowledged. */
  get delivered() {
    return this.service.calls.filter(({ pod, serial }) => pod.link.delivered.has(serial));
  }

  /** The command of an incident's `wipe` step, as the operating system sees it. */
  wipeOf(incident) {
    const path = join(this.firebreak.root, this.agent, incident);
    const hasStarted = existsSync(`${path}.pid`);
    return {
      starts: hasStarted ? readFileSync(`${path}.starts`, 'utf8').length : 0,
      pid: hasStarted && Number(readFileSync(`${path}.pid`, 'utf8')),
      isHeld: hasStarted && !existsSync(`${path}.ending`),
      hasWiped: existsSync(`${path}.wiped`),
      end: (ending) => writeFileSync(`${path}.ending`, ending),
    };
  }

  /** Whether both places have a pod that Firebreak can talk to. */
  get isConnected() {
    return this.running.length === 2 && this.running.every(({ link }) => link.state === 'up');
  }

  /** Whether Firebreak can know that every pod obeys a halt. */
  get isControllable() {
    const isAccountedFor = (pod) => pod.obeysHalts && (pod.state !== 'vanished' || pod.isStatedGone);
    return this.isConnected && this.pods.every(isAccountedFor);
  }

  /** Whether nobody has had Firebreak forget anything, by a purge or a tighter policy. */
  get isUnerased() {
    return this.consents.length === 0 && !this.firebreak.isTightened;
  }

  /** Whether Firebreak can know of every write. */
  get isVisible() {
    const isHeard = (pod) => pod.isTraceable && pod.state !== 'vanished';
    return this.isConnected && this.pods.every(isHeard) && this.service.writes.every(({ isHeld }) => !isHeld);
  }
}
