import type { Ledger } from '../../stubs/ledger.ts';
import { Service } from '../../stubs/service.ts';
import type { Reply, Stub, StubRequest } from '../../stubs/stub.ts';
import { InputError } from '../errors.ts';
import type { Ending } from '../processes/child.ts';
import type { Injecting } from './faults/fault.ts';
import { FAULTS } from './faults/index.ts';
import type { History, SeenCall } from './history.ts';
import { END, type Injection, type Schedule } from './schedule.ts';
import type { Outcome } from './transports/transport.ts';

/** The process behind a request. */
export interface Sender {
  name: string;
  kill: Injecting['killPod'];
}

/** Maps a request and a schedule to an outcome. It knows nothing of how requests travel or what time it is. */
export class Engine {
  readonly calls: SeenCall[] = [];
  readonly ledger: Ledger = [];
  readonly fired: Injection[] = [];
  /** The first thing that was wrong with the scenario itself. Kept here, since the agent may swallow errors. */
  mistake: unknown;
  #callsBeforeEnd: number | undefined;
  readonly #services: Map<string, Service>;
  readonly #pending = new Map<string, Injection>();
  readonly #counts = new Map<string, number>();

  constructor(stubs: Record<string, Stub>, schedule: Schedule = []) {
    this.#services = new Map(
      Object.entries(stubs).map(([name, stub]) => [name, new Service(name, stub, this.ledger)]),
    );
    for (const injection of schedule) this.arm(injection);
  }

  /** Adds a fault to the schedule. */
  arm(injection: Injection): void {
    this.#pending.set(injection.site, injection);
  }

  /** The site of the next call to `payments POST /refunds`. */
  nextSite(serviceAndRoute: string): string {
    return `${serviceAndRoute} #${(this.#counts.get(serviceAndRoute) ?? 0) + 1}`;
  }

  receive(service: string, request: StubRequest, sender: Sender): Outcome {
    try {
      return this.#receive(service, request, sender);
    } catch (error) {
      this.mistake ??= error;
      return { kind: 'close' };
    }
  }

  /** Injects the fault at `end`, if there is one. */
  reachEnd(sender: Sender): void {
    this.#callsBeforeEnd ??= this.calls.length;
    const injection = this.#take(END);
    if (injection) FAULTS[injection.fault].inject({ when: undefined, handle: noCall, killPod: sender.kill });
  }

  history(ending: Ending): History {
    const { calls, ledger, fired } = this;
    return { calls, callsBeforeEnd: this.#callsBeforeEnd ?? calls.length, ledger, fired, ending };
  }

  #receive(service: string, request: StubRequest, sender: Sender): Outcome {
    const matched = this.#services.get(service)?.match(request);
    if (!matched) {
      const route = `${request.method} ${request.target.split('?')[0]}`;
      throw new InputError(
        `The agent made a call that has no stub. Add this to the routes of ${service}:\n  ${route}: { reply: {} }`,
      );
    }
    const { route, effect, identity, idempotencyKey } = matched;
    const place = `${service} ${route}`;
    const site = this.nextSite(place);
    this.#counts.set(place, (this.#counts.get(place) ?? 0) + 1);

    const injection = this.#take(site);
    const call: SeenCall = {
      site,
      service,
      route,
      effect,
      pod: sender.name,
      identity,
      idempotencyKey,
      injection,
      handling: 'not-handled',
    };
    this.calls.push(call);
    const handle = (): Reply => {
      const { reply, handling } = matched.handle();
      call.handling = handling;
      return reply;
    };
    if (!injection) return { kind: 'reply', reply: handle() };
    return FAULTS[injection.fault].inject({ when: injection.when, handle, killPod: sender.kill });
  }

  #take(site: string): Injection | undefined {
    const injection = this.#pending.get(site);
    this.#pending.delete(site);
    if (injection) this.fired.push(injection);
    return injection;
  }
}

function noCall(): never {
  throw new InputError('Only a fault that kills the pod can be injected at "end". Change the schedule.');
}
