import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { agentSettings } from '../halts/agents.ts';
import { renewLeases } from '../halts/renewal.ts';
import type { LeaseGrant, LeaseRequest } from '../policy/halt.ts';
import { type LeaseStore, writeLeases } from '../store/leases.ts';
import { readEpochs, readHalts } from '../store/halts.ts';
import type { Services } from '../incidents/services.ts';

/** How soon a halt that another process placed is noticed. */
const WATCH_EVERY_MS = 100;
/** With more held polls than this, renewals wait a moment for each other, so that fewer commits sync the disk. */
const CROWD = 100;
const GATHER_MS = { least: 20, most: 125, forEachPoll: 1 / 40 };

type Halts = Pick<LeaseGrant, 'epoch' | 'halts'>;

interface Poll {
  agent: string;
  epoch: number;
  answer(news?: Halts): void;
}

/** Answers guards' long polls. A poll is held until the agent's halts change, or for a third of the lease. */
export class LeasePolls {
  readonly #services: Services;
  readonly #polls = new Set<Poll>();
  #batch: { requests: LeaseRequest[]; stored: Promise<Map<string, Halts>> } | undefined;
  #watch: NodeJS.Timeout | undefined;

  constructor(services: Services) {
    this.#services = services;
    services.bus.on('halts', () => this.#announce());
  }

  async grant(request: LeaseRequest): Promise<LeaseGrant> {
    const leaseMs = agentSettings(this.#services, request.agent).leaseFor;
    const current = (await this.#record(request)).get(request.agent) ?? { epoch: 0, halts: [] };
    const isDue = request.leaving || request.urgent || request.epoch !== current.epoch;
    const news = isDue ? undefined : await this.#hold(request.agent, current.epoch, leaseMs / 3);
    return { ...(news ?? current), leaseMs };
  }

  /** Requests that arrive together share one commit: a halt makes every replica ask at the same moment. */
  #record(request: LeaseRequest): Promise<Map<string, Halts>> {
    const { leases, bus } = this.#services;
    if (!this.#batch) {
      const requests: LeaseRequest[] = [];
      const stored = this.#gather().then(async () => {
        this.#batch = undefined;
        const agents = [...new Set(requests.map(({ agent }) => agent))];
        const halts = await writeLeases(leases, agents, async (tx) => {
          const grants = new Map<string, Halts>();
          for (const agent of agents) {
            const its = requests.filter((one) => one.agent === agent);
            grants.set(
              agent,
              await renewLeases(tx, agent, its, agentSettings(this.#services, agent).leaseFor),
            );
          }
          return grants;
        });
        bus.emit('replicas');
        return halts;
      });
      this.#batch = { requests, stored };
    }
    this.#batch.requests.push(request);
    return this.#batch.stored;
  }

  #gather(): Promise<void> {
    const { least, most, forEachPoll } = GATHER_MS;
    const { size } = this.#polls;
    return size > CROWD ? sleep(Math.min(Math.max(least, size * forEachPoll), most)) : nextTurn();
  }

  #hold(agent: string, epoch: number, holdMs: number): Promise<Halts | undefined> {
    return new Promise((resolve) => {
      const answer = (news?: Halts): void => {
        clearTimeout(timer);
        this.#polls.delete(poll);
        if (this.#polls.size === 0) {
          clearInterval(this.#watch);
          this.#watch = undefined;
        }
        resolve(news);
      };
      const poll = { agent, epoch, answer };
      const timer = setTimeout(answer, holdMs).unref();
      this.#polls.add(poll);
      this.#watch ??= setInterval(() => this.#announce(), WATCH_EVERY_MS).unref();
    });
  }

  #announce(): void {
    if (this.#polls.size === 0) return;
    haltsOf(this.#services.leases, new Set([...this.#polls].map(({ agent }) => agent))).then(
      (latest) => {
        for (const poll of this.#polls) {
          const news = latest.get(poll.agent);
          if (news && news.epoch > poll.epoch) poll.answer(news);
        }
      },
      // Each poll still ends on its own timer, and the next one fails where the guard can see it.
      () => {},
    );
  }
}

/** The epochs are read first, so a guard never acknowledges an epoch whose halt it was not told of. */
async function haltsOf(leases: LeaseStore, agents: ReadonlySet<string>): Promise<Map<string, Halts>> {
  const halts = new Map<string, Halts>();
  for (const [agent, epoch] of await readEpochs(leases)) {
    if (agents.has(agent))
      halts.set(agent, { epoch, halts: (await readHalts(leases, agent)).map(({ scope }) => scope) });
  }
  return halts;
}
