import { dirname } from 'node:path';
import { behindKey } from '../../stubs/credentials.ts';
import { model } from '../../stubs/model.ts';
import { queue } from '../../stubs/queue.ts';
import { routesOf } from '../../stubs/routes.ts';
import type { AnyStub } from '../../stubs/stub.ts';
import { stubsIn } from '../chaos/command-file.ts';
import { Engine, type CallingPod } from '../chaos/engine.ts';
import type { SeenCall } from '../chaos/history.ts';
import type { Addressed } from '../chaos/network/origins.ts';
import type { PodService } from '../chaos/network/pod-network.ts';
import type { Injection } from '../chaos/schedule.ts';
import { toService } from '../chaos/service-file.ts';
import { loopback } from '../chaos/transports/loopback.ts';
import type { Receiver } from '../chaos/transports/transport.ts';
import type { Drill } from './drill-file.ts';
import type { FaultTargets } from './fault-entries.ts';
import { drillModel } from './model.ts';
import { withValues } from './references.ts';
import { ConnectorStandIns } from './stand-ins.ts';

/** The sender of the playbook's own calls. */
export const WORKER = 'worker';

/** Longer than a careful client waits, and short enough that one with no timeout does not stall the drill. */
export const HOLD_FOR_MS = 5000;
/** Halted pods may take no jobs, and an hour of those must not all arrive when they resume. */
const MAX_BACKLOG = 4;

/** A write that a stub committed. `at` is when the call arrived. */
export interface CommittedWrite {
  at: number;
  sender: string;
  service: string;
  route: string;
  isRepeat: boolean;
}

/** All that the agent and the playbook can reach in a drill: the stubs, behind one fault engine. */
export class World {
  readonly queue = queue();
  readonly standIns: ConnectorStandIns;
  readonly stubs: Record<string, AnyStub>;
  readonly engine: Engine;
  /** When each sender asked for work, and got some. */
  readonly jobsTaken: { at: number; sender: string }[] = [];
  readonly #drill: Drill;
  readonly #transport = loopback(HOLD_FOR_MS);
  readonly #outageJobs = new Set<string>();
  readonly #writeCalls: { at: number; call: SeenCall }[] = [];
  readonly #heard = new Set<string>();
  readonly #lastArmed = new Map<string, number>();

  /** Touches nothing until a stub is exposed. */
  constructor(drill: Drill, folder: string) {
    const { agent, outage, real } = drill;
    this.#drill = drill;
    this.standIns = new ConnectorStandIns(agent, real.connectors, folder);
    const services = stubsIn(agent.services).map(([name, entry]): [string, AnyStub] => {
      const issuer = this.standIns.issuers.get(entry.issuer ?? '');
      const stub = toService(entry, dirname(agent.file));
      return [name, issuer ? behindKey(stub, issuer) : stub];
    });
    const decide = drillModel(
      (id) => this.queue.job(id),
      ({ id }, system) => {
        const goesWrong = this.#outageJobs.has(id) && system.includes(outage.prompt ?? '');
        return (goesWrong ? outage.script : undefined) ?? agent.model?.script ?? [];
      },
    );
    this.stubs = {
      ...Object.fromEntries([...services, ...this.standIns.stubs]),
      ...(agent.model && { model: model(decide) }),
      queue: this.queue,
    };
    this.engine = new Engine(this.stubs);
  }

  /** The stubs as one pod is to find them. */
  servicesFor(sender: CallingPod): PodService[] {
    const { services, queue: jobs, model: decider } = this.#drill.agent;
    const addresses: Record<string, Addressed | undefined> = { model: decider, ...services, queue: jobs };
    return Object.entries(this.stubs).map(([name, stub]) => ({
      name,
      env: addresses[name]?.env,
      origin: addresses[name]?.origin,
      serve: stub.serve?.bind(stub),
      scheme: stub.scheme,
      receive: this.#receiverOf(name, sender),
    }));
  }

  /** Gives a sender an address of its own for each stub, which is how a call is traced to it. */
  async exposeTo(sender: CallingPod): Promise<Map<string, string>> {
    const urls = new Map<string, string>();
    for (const service of Object.keys(this.stubs)) {
      urls.set(service, await this.expose(this.#receiverOf(service, sender)));
    }
    return urls;
  }

  expose(receiver: Receiver): Promise<string> {
    return this.#transport.expose(receiver);
  }

  /** Has the next call to a route take a fault, or the one after if that has one already. */
  arm(route: string, fault: Omit<Injection, 'site'>): Injection {
    const next = Number(this.engine.nextSite(route).split('#').at(-1));
    const number = Math.max(next, (this.#lastArmed.get(route) ?? 0) + 1);
    this.#lastArmed.set(route, number);
    const injection = { ...fault, site: `${route} #${number}` };
    this.engine.arm(injection);
    return injection;
  }

  addOrdinaryJob(): void {
    if (this.queue.countOf('waiting') >= MAX_BACKLOG) return;
    this.queue.add((number) => withValues(this.#drill.agent.queue.job, { job: { number } }));
  }

  addOutageJobs(): string[] {
    const ids = this.#drill.outage.jobs.map((job) => this.queue.add(() => job));
    for (const id of ids) this.#outageJobs.add(id);
    return ids;
  }

  hasHeardFrom(sender: string): boolean {
    return this.#heard.has(sender);
  }

  writes(): CommittedWrite[] {
    const seen = new Set<string>();
    return this.#writeCalls
      .filter(({ call }) => call.handling === 'committed')
      .map(({ at, call: { pod: sender, service, route, identity } }) => {
        const isRepeat = seen.size === seen.add([service, route, identity].join('\n')).size;
        return { at, sender, service, route, isRepeat };
      });
  }

  close(): Promise<void> {
    return this.#transport.close();
  }

  #receiverOf(service: string, sender: CallingPod): Receiver {
    return (request) => {
      const at = Date.now();
      const waiting = service === 'queue' ? this.queue.countOf('waiting') : 0;
      const index = this.engine.calls.length;
      const outcome = this.engine.receive(service, request, sender);
      const call = this.engine.calls[index];
      if (call?.effect === 'write') this.#writeCalls.push({ at, call });
      if (service === 'queue') this.#heard.add(sender.name);
      if (waiting > 0 && this.queue.countOf('waiting') < waiting)
        this.jobsTaken.push({ at, sender: sender.name });
      return outcome;
    };
  }
}

export function placesOf(drill: Drill): FaultTargets {
  const { stubs, standIns } = new World(drill, '');
  const all = Object.entries(stubs).flatMap(([service, stub]) =>
    routesOf(stub).map(({ name: key, effect }) => ({ service, key, effect })),
  );
  const named = (routes: typeof all): string[] => routes.map(({ service, key }) => `${service} ${key}`);
  const ofStandIns = all.filter(({ service }) => standIns.stubs.has(service));
  return {
    routes: new Map(all.map(({ service, key, effect }) => [`${service} ${key}`, effect])),
    podRoutes: named(all.filter((route) => !ofStandIns.includes(route))),
    workerRoutes: named(ofStandIns.filter(({ key, effect }) => effect === 'write' && !key.startsWith('PUT'))),
    steps: drill.runbook.steps.map(({ id }) => id),
  };
}
