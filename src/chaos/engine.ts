import type { Handled } from '../../stubs/idempotency.ts';
import type { Ledger } from '../../stubs/ledger.ts';
import { type Matched, Service } from '../../stubs/service.ts';
import type { AnyStub, StubRequest } from '../../stubs/stub.ts';
import { InputError } from '../errors.ts';
import type { CallControls, PodControls } from './faults/fault.ts';
import { isStreamed, STREAMED } from './faults/cut-stream.ts';
import { type FaultName, FAULTS } from './faults/index.ts';
import type { History, PodEnding, SeenCall, Write } from './history.ts';
import { END, type Injection, type Schedule, slotOf } from './schedule.ts';
import { sitesOf, sitesOfRoute } from './sites.ts';
import { onceKnown, type Delivery } from './transports/transport.ts';
import { Testimony } from './testimony.ts';

/** The process behind a request. A fault that needs a control which it lacks is a mistake. */
export interface CallingPod extends Pick<PodControls, 'kill'>, Partial<Omit<PodControls, 'kill'>> {
  name: string;
}

interface Attempt {
  call: SeenCall;
  request: StubRequest;
}

/** Maps a request and a schedule to an outcome. It knows nothing of how requests travel. */
export class Engine {
  readonly calls: SeenCall[] = [];
  readonly ledger: Ledger = [];
  readonly fired: Injection[] = [];
  /** The first thing that was wrong with the scenario itself. Kept here, since the agent may swallow errors. */
  mistake: unknown;
  #callsBeforeEnd: number | undefined;
  #isHalted = false;
  readonly #services: Map<string, Service>;
  readonly #pending = new Map<string, Injection>();
  readonly #counts = new Map<string, number>();
  readonly #lateCommits: (() => Delivery)[] = [];
  readonly #stubs: Record<string, AnyStub & { faults?: FaultName[] | undefined }>;
  readonly #writes: Write[] = [];
  /** The calls that a fault has failed and that have not been made again. */
  #unretried: Attempt[] = [];
  readonly #testimony = new Testimony(this.calls);

  /** @param now The agent's clock, by which a service forgets its idempotency keys. */
  constructor(stubs: Record<string, AnyStub>, schedule: Schedule = [], now?: () => number) {
    this.#stubs = stubs;
    this.#services = new Map(
      Object.entries(stubs).map(([name, stub]) => [name, new Service(name, stub, this.ledger, now)]),
    );
    for (const injection of schedule) this.arm(injection);
  }

  /** Adds a fault to the schedule. */
  arm(injection: Injection): void {
    this.#pending.set(slotOf(injection), injection);
  }

  /** Drops the faults that have not fired. */
  disarm(): void {
    this.#pending.clear();
  }

  /** The site of the next call to `payments POST /refunds`. */
  nextSite(serviceAndRoute: string): string {
    return sitesOf(serviceAndRoute).at((this.#counts.get(serviceAndRoute) ?? 0) + 1).site;
  }

  receive(service: string, request: StubRequest, sender: CallingPod): Delivery {
    return this.#keepingMistakes(() => this.#receive(service, request, sender));
  }

  /** Lets the writes land that were waiting for a next call. */
  async commitLate(): Promise<void> {
    let outcome = this.#keepingMistakes(() => afterAll(this.#lateCommits.splice(0), { kind: 'close' }));
    while (outcome.kind === 'later') outcome = await outcome.outcome;
  }

  /** Injects the fault at `end`, if there is one. */
  reachEnd(sender: CallingPod): void {
    this.#callsBeforeEnd ??= this.calls.length;
    const injection = this.#take(END);
    if (injection) this.#inject({ ...injection, when: undefined }, sender, NO_CALL);
  }

  /** Whether a fault has failed a call of this pod, and it has not made that call again. */
  owesRetry(pod: string): boolean {
    return this.#unretried.some(({ call }) => call.pod === pod);
  }

  /** What has happened so far. Later calls do not change it. */
  history(ending: PodEnding): History {
    return {
      calls: [...this.calls],
      callsBeforeEnd: this.#callsBeforeEnd ?? this.calls.length,
      ledger: [...this.ledger],
      writes: [...this.#writes],
      improvised: [...this.#testimony.improvised],
      hasModelGivenUp: this.#testimony.hasModelGivenUp,
      fired: [...this.fired],
      ending,
      isHalted: this.#isHalted,
    };
  }

  #receive(service: string, request: StubRequest, sender: CallingPod): Delivery {
    const chatter = this.#stubs[service]?.answer?.(request);
    if (chatter) return { kind: 'reply', reply: chatter };
    const matched = this.#services
      .get(service)
      ?.match(request, this.#testimony.witnessOf(service, sender.name));
    if (!matched) {
      const route = `${request.method} ${request.target.split('?')[0]?.slice(0, 200)}`.trim();
      throw new InputError(
        `The agent made a call that has no stub. Add this to the routes of ${service}:\n  ${route}: { reply: {} }\nIn a module, give the route \`respond: () => json({})\` in place of \`reply\`.`,
      );
    }
    // After a fault it is the agent that has lost the field, and an invariant says so.
    if (matched.write?.lacks && this.fired.length === 0) {
      throw new InputError(
        `The identity of ${service} ${matched.route} names ${matched.write.lacks}, which the agent's request lacks. Name a field that it sends.`,
      );
    }
    const call = this.#record(service, matched, sender);
    const begin = (choice?: string): (() => Delivery) => {
      const finish = matched.begin(choice);
      return () => this.#outcomeOf(finish(), call, matched);
    };
    const handle = (choice?: string): Delivery => begin(choice)();
    const handleLate = (): void => void this.#lateCommits.push(begin());
    const { softError } = matched;
    const instead = (outcome: Delivery): CallControls => ({ handle: () => outcome, handleLate, softError });

    const due = this.#lateCommits.splice(0);
    const faulted = call.injection
      ? this.#inject(call.injection, sender, { handle, handleLate, softError })
      : onceKnown(handle(), (known) => {
          // Only the reply shows whether there is a stream to cut.
          if (known.kind !== 'reply' || !isStreamed(known.reply)) return known;
          call.choices = [...matched.choices, STREAMED];
          call.injection = this.#take(call.site, call.choices);
          return call.injection ? this.#inject(call.injection, sender, instead(known)) : known;
        });
    const outcome = onceKnown(faulted, (known) => {
      this.#noteRetry({ call, request });
      return afterAll(due, noting(known, call));
    });
    return call.stacked ? this.#inject(call.stacked, sender, instead(outcome)) : outcome;
  }

  #noteRetry(attempt: Attempt): void {
    const { injection } = attempt.call;
    this.#unretried = this.#unretried.filter((earlier) => !isRetry(attempt, earlier));
    if (injection && !FAULTS[injection.fault].leavesReply) this.#unretried.push(attempt);
  }

  #outcomeOf(handled: Handled | Promise<Handled>, call: SeenCall, matched: Matched): Delivery {
    if (handled instanceof Promise)
      return { kind: 'later', outcome: handled.then((done) => this.#outcomeOf(done, call, matched)) };
    const { handling, reply } = handled;
    call.handling = handling;
    this.#testimony.sawReply(call, reply);
    if (handling === 'committed' && matched.write)
      this.#writes.push({ seen: call, reply: reply.text, ...matched.write });
    return { kind: 'reply', reply };
  }

  #record(
    service: string,
    { route, effect, write, idempotencyKey, choices }: Matched,
    sender: CallingPod,
  ): SeenCall {
    const sites = sitesOfRoute(service)(route);
    const nth = (this.#counts.get(sites.place) ?? 0) + 1;
    this.#counts.set(sites.place, nth);
    const { site, stackedSlot } = sites.at(nth);
    const call: SeenCall = {
      site,
      service,
      route,
      effect,
      pod: sender.name,
      identity: write?.identity,
      idempotencyKey,
      choices,
      faults: this.#stubs[service]?.faults,
      injection: this.#take(site, choices),
      stacked: this.#take(stackedSlot),
      isAfterHalt: this.#isHalted,
      handling: 'not-handled',
    };
    this.calls.push(call);
    return call;
  }

  #take(slot: string, choices: string[] = []): Injection | undefined {
    const injection = this.#pending.get(slot);
    if (!injection) return undefined;
    const { choice } = FAULTS[injection.fault];
    if (choice !== undefined && !choices.includes(choice)) return undefined;
    this.#pending.delete(slot);
    this.fired.push(injection);
    return injection;
  }

  #inject({ fault, when }: Injection, sender: CallingPod, call: CallControls): Delivery {
    const { needs } = FAULTS[fault];
    const lacking = (): never => {
      const mend = needs ? `Give the scenario a \`${needs}\` key, or change` : 'Change';
      throw new InputError(`${fault} cannot be injected here. ${mend} the schedule.`);
    };
    const { kill, overtake = lacking, halt = lacking, deleteTraces = lacking } = sender;
    const haltAndNote = (): Promise<void> => halt().then(() => void (this.#isHalted = true));
    // Named one by one: on Node 20, a literal that begins with a spread gets a new hidden class each time.
    return FAULTS[fault].inject({
      handle: call.handle,
      handleLate: call.handleLate,
      softError: call.softError,
      when,
      kill,
      overtake,
      deleteTraces,
      halt: haltAndNote,
    });
  }

  #keepingMistakes(decide: () => Delivery): Delivery {
    const keep = (error: unknown): Delivery => {
      this.mistake ??= error;
      return { kind: 'close' };
    };
    try {
      const outcome = decide();
      if (outcome.kind !== 'later') return outcome;
      return {
        kind: 'later',
        outcome: outcome.outcome.then((known) => this.#keepingMistakes(() => known), keep),
      };
    } catch (error) {
      return keep(error);
    }
  }
}

/** The route alone does not tell a retry from the next item of a batch. */
function isRetry({ call, request }: Attempt, { call: first, request: sent }: Attempt): boolean {
  if (call.pod !== first.pod || call.service !== first.service || call.route !== first.route) return false;
  if (call.identity !== undefined) return call.identity === first.identity;
  return request.target === sent.target && request.text === sent.text;
}

/** Has a held call note who ended it, which tells whether the agent's own timeout was tested. */
function noting(outcome: Delivery, call: SeenCall): Delivery {
  if (outcome.kind !== 'hold') return outcome;
  call.heldUntil = 'agent-left';
  return { kind: 'hold', onOutwaited: () => (call.heldUntil = 'closed') };
}

function afterAll(steps: (() => Delivery)[], outcome: Delivery): Delivery {
  const first = steps[0];
  return first ? onceKnown(first(), () => afterAll(steps.slice(1), outcome)) : outcome;
}

const NO_CALL: CallControls = { handle: noCall, handleLate: noCall, softError: noCall };

function noCall(): never {
  throw new InputError('Only a fault that kills the pod can be injected at "end". Change the schedule.');
}
