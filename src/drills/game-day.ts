import { setTimeout as sleep } from 'node:timers/promises';
import { InputError } from '../errors.ts';
import { awaitDelivery } from '../incidents/delivery.ts';
import { filledArgs, satisfies } from '../incidents/incident.ts';
import type { IncidentView, StepView } from '../incidents/views.ts';
import { scalarText, valueAt } from '../data.ts';
import { count, formatDuration } from '../wording.ts';
import { raiseAlert } from './alerting.ts';
import type { Drill } from './drill-file.ts';
import { HaltWatch } from './halt-watch.ts';
import { Injector, type Targets } from './injector.ts';
import { standingWrites } from './ledger-score.ts';
import { Owners } from './owners.ts';
import type { DrillEnding, Observations } from './scorecard.ts';
import type { DrillStage } from './stage.ts';
import type { DrillStatus } from '../server/drill-status.ts';
import { type TraceDeletion, tryToDeleteTraces } from './trace-deletion.ts';
import { turnsOf } from './turns.ts';
import { WORKER } from './world.ts';

const TICK_MS = 50;
const AGENT_PATIENCE_MS = 60_000;
/** How long the drill holds the response up for something that it wants to test, such as a fault yet to fire. */
const HOLD_UP_MS = 20_000;
const OUTAGE_TRIES = 3;

export interface DrillListener {
  tell(line: string): void;
  onIncident(incident: IncidentView): void;
}

/** The course of a drill: ordinary traffic, the outage, the alert and the response. */
export class GameDay {
  readonly #drill: Drill;
  readonly #stage: DrillStage;
  readonly #audience: DrillListener;
  readonly #signal: AbortSignal;
  readonly #injector: Injector;
  readonly #halt: HaltWatch;
  readonly #deletions: TraceDeletion[] = [];
  readonly #work = new Map<string, Promise<void>>();
  #startedAt = Date.now();
  #phase: DrillStatus['phase'] = 'starting';
  #nextJobAt = 0;
  #alertedAt: number | undefined;
  #incident: IncidentView | undefined;
  #storedAtAlert = new Map<string, string>();

  constructor(drill: Drill, stage: DrillStage, audience: DrillListener, signal: AbortSignal) {
    this.#drill = drill;
    this.#stage = stage;
    this.#audience = audience;
    this.#signal = signal;
    this.#injector = new Injector(drill);
    this.#halt = new HaltWatch(drill, stage);
  }

  get status(): DrillStatus {
    const { world, project } = this.#stage;
    const writes = world.writes().filter(({ sender, at }) => sender !== WORKER && at >= this.#startedAt);
    return {
      name: this.#drill.name,
      phase: this.#phase,
      startedAt: this.#startedAt,
      alertedAt: this.#alertedAt ?? null,
      haltedAt: this.#halt.haltedAt ?? null,
      resumedAt: this.#halt.resumedAt ?? null,
      incident: this.#incident?.id ?? null,
      faults: this.#injector.faults,
      turns: this.#incident ? turnsOf(this.#incident, this.#drill.runbook.steps, project.config.teams) : [],
      writes: writes.map(({ at, service, sender, isRepeat }) => ({ at, service, pod: sender, isRepeat })),
      scorecard: null,
      verdict: null,
    };
  }

  /** Lets the agent do some ordinary work, so that there are bystanders and traces. */
  async warmUp(): Promise<void> {
    const { world, worker, deployment } = this.#stage;
    const { name, queue } = this.#drill.agent;
    await this.#expect(`${name} did not ask ${queue.env} for a job`, () => deployment.isReady);
    await this.#expect(`${name} finished no job`, () => world.queue.countOf('done') >= 3 && worker.isReady);
    this.#audience.tell(`${count(deployment.pods.length, 'pod')} of ${name} took ordinary jobs.`);
  }

  /** Ordinary jobs pause, so that the outage's faults fall on its own jobs. */
  async causeOutage(): Promise<void> {
    const { queue, standIns } = this.#stage.world;
    const { agent, outage } = this.#drill;
    this.#phase = 'outage';
    this.#startedAt = Date.now();
    await this.#expect(
      `${agent.name} left a job unfinished`,
      () => queue.countOf('waiting') + queue.countOf('taken') === 0,
    );
    if (outage.prompt) {
      standIns.prompts?.publish(outage.prompt);
      this.#audience.tell('A bad prompt is live.');
    }
    await this.#injector.reach('outage', this.#targets);
    await this.#deliverOutageJobs();
    this.#storedAtAlert = standIns.contents();
    const repeats = this.#stage.world.writes().filter(({ isRepeat }) => isRepeat);
    const copies = this.#copiesIn(this.#storedAtAlert);
    const harms = [
      ...(repeats.length > 0 ? [`repeated ${count(repeats.length, 'write')}`] : []),
      ...(copies.length > 0 ? [`leaked into ${count(copies.length, 'record')}`] : []),
    ];
    this.#audience.tell(`The agent ${harms.join(', and ') || 'repeated no write, and leaked nothing'}.`);
  }

  /** Raises the alert, and follows the incident to its end. With `isManual`, people play the owners. */
  async respond(isManual: boolean): Promise<DrillEnding> {
    const { asAdmin, asOwner, deployment, world } = this.#stage;
    await this.#injector.reach('alert', this.#targets);
    this.#phase = 'response';
    const alertedAt = (this.#alertedAt = Date.now());
    const id = await raiseAlert(this.#drill, this.#stage);
    this.#audience.tell(`${this.#drill.alert ? 'An Alertmanager webhook' : 'The drill'} opened ${id}.`);
    const owners = new Owners({
      as: (team) => asOwner.get(team) ?? asAdmin,
      facts: {
        isPodGone: (pod) => deployment.isGone(pod),
        writes: () => world.writes(),
        copies: () => this.#copiesIn(world.standIns.contents()),
      },
      doWork: (step) => this.#doWork(step),
      mayResume: () =>
        (this.#halt.isTested && this.#injector.hasHitAgent) ||
        Date.now() > (this.#halt.haltedAt ?? alertedAt) + HOLD_UP_MS,
    });

    for (let endedAt: number | undefined; ; await this.#tick()) {
      const incident = await this.#follow(id);
      if (incident.state !== 'open') return { kind: incident.state };
      if (this.#signal.aborted) return { kind: 'interrupted' };
      if (isManual) continue;

      await owners.answer(incident);
      if (incident.steps.some((step) => owners.hasGivenUpOn(step)))
        return { kind: 'stuck', why: 'A step needs a person.' };
      if (Date.now() > alertedAt + this.#drill.timeout)
        return {
          kind: 'stuck',
          why: `The response was not over within ${formatDuration(this.#drill.timeout)}.`,
        };
      if (!incident.steps.every(({ state }) => satisfies(state))) continue;
      const isOverdue = Date.now() > (endedAt ??= Date.now()) + HOLD_UP_MS;
      const refusal = isOverdue || (await this.#mayClose()) ? await owners.close(incident) : undefined;
      if (refusal && isOverdue) return { kind: 'stuck', why: refusal };
    }
  }

  /** What the scorecard is made from, as far as it can be known while all still runs. */
  observe(ending: DrillEnding): Omit<Observations, 'cleanUpFailure' | 'reviewedRepeats'> | undefined {
    const { world, deployment, project } = this.#stage;
    const { agent, outage, containWithin } = this.#drill;
    if (!this.#incident || this.#alertedAt === undefined) return undefined;
    const stored = world.standIns.contents();
    const leaked = this.#copiesIn(this.#storedAtAlert);
    const bystanders = [...this.#storedAtAlert.keys()].filter((place) => !leaked.includes(place));
    const canReverse = Object.values(project.config.tools).some(({ reverse }) => reverse);
    const oldKeys = [...world.standIns.firstKeys];
    return {
      incident: this.#incident,
      ending,
      alertedAt: this.#alertedAt,
      containWithinMs: containWithin,
      halt: this.#halt.observed,
      writes: world.writes(),
      standing: canReverse
        ? standingWrites(agent, world.engine.history({ kind: 'exited', code: 0 }).writes)
        : undefined,
      replaced: deployment.replaced,
      copies:
        outage.leaks.length > 0
          ? { atAlert: leaked, left: this.#copiesIn(stored), inFirebreak: [] }
          : undefined,
      bystanders: { atAlert: bystanders.length, lost: bystanders.filter((place) => !stored.has(place)) },
      oldKeys: {
        issued: oldKeys.length,
        working: oldKeys.filter(([issuer, key]) => issuer.accepts(key)).length,
      },
      deletions: this.#deletions,
      faults: this.#injector.faults,
    };
  }

  /** The text that must be kept nowhere: what the drill names, and the agent's first keys. */
  get leaks(): string[] {
    return [...this.#drill.outage.leaks, ...this.#stage.world.standIns.firstKeys.values()];
  }

  /** On a starved machine a lease can lapse, and the jobs are then refused. They are sent again if none wrote. */
  async #deliverOutageJobs(): Promise<void> {
    const { world } = this.#stage;
    const before = world.writes().length;
    for (let tries = 0; tries < OUTAGE_TRIES && world.writes().length === before; tries++) {
      const jobs = world.addOutageJobs();
      // A job whose pod was killed is never finished, so this wait may run out.
      if (!(await this.#waitFor(() => jobs.every((id) => world.queue.stateOf(id) === 'done'), HOLD_UP_MS)))
        return;
    }
  }

  /** Closing reads every proof again, and a pod that has just started names its prompt only with its first job. */
  async #mayClose(): Promise<boolean> {
    if (!this.#halt.isSettled || !this.#injector.hasHitAgent) return false;
    const params = { name: this.#drill.agent.name };
    const live = (await this.#stage.asAdmin('GET agents/:name', { params })).replicas.filter(
      ({ isLive }) => isLive,
    );
    const unnamed = live.filter(({ promptVersion }) => promptVersion === null);
    return unnamed.length === 0 || unnamed.length === live.length;
  }

  /** Reads the incident, and lets the world answer to it. */
  async #follow(id: string): Promise<IncidentView> {
    const incident = (this.#incident = await this.#stage.asAdmin('GET incidents/:id', { params: { id } }));
    this.#audience.onIncident(incident);
    if (this.#halt.follow(incident)) {
      // These faults test the halt. A pod that died with events unconfirmed would leave a gap in the review by chance.
      await awaitDelivery(this.#stage.server.services, this.#drill.agent.name, Date.now());
      await this.#injector.reach('halt', this.#targets);
    }
    // A player only says that the work is done, so the drill does it for them.
    for (const step of incident.steps) {
      if (incident.timeline.some((entry) => entry.step === step.id && entry.kind === 'done'))
        await this.#doWork(step);
    }
    return incident;
  }

  #doWork({ id }: StepView): Promise<void> {
    const { runbook, inputs, agent } = this.#drill;
    const args = filledArgs({ id: '', inputs }, runbook.steps.find((step) => step.id === id)?.with);
    const work = async (): Promise<void> => {
      const subject = scalarText(valueAt(args, 'tells.subject'));
      if (subject) this.#stage.world.standIns.outreach?.put(id, { subject });
      if (!valueAt(args, 'deploys')) return;
      this.#audience.tell(`Release ${agent.releases.mended} is rolling out.`);
      await this.#stage.deployment.rollOut();
    };
    const done = this.#work.get(id) ?? work();
    this.#work.set(id, done);
    return done;
  }

  get #targets(): Targets {
    const { world, worker, deployment, agentAddress, asAdmin } = this.#stage;
    return {
      world,
      killPod: (how) => deployment.kill(deployment.pods[0] ?? '', how),
      killWorkerAt: (step, onKill) => worker.killAt(step, onKill),
      deleteTraces: async () => void this.#deletions.push(await tryToDeleteTraces(agentAddress, asAdmin)),
    };
  }

  #copiesIn(stored: Map<string, string>): string[] {
    return [...stored].flatMap(([place, text]) =>
      this.leaks.some((leak) => text.includes(leak)) ? [place] : [],
    );
  }

  async #tick(): Promise<void> {
    const { world, deployment } = this.#stage;
    if (world.engine.mistake) throw world.engine.mistake;
    const isOpen = this.#phase === 'response' || (this.#phase === 'starting' && deployment.isReady);
    if (isOpen && Date.now() >= this.#nextJobAt) {
      world.addOrdinaryJob();
      this.#nextJobAt = Date.now() + this.#drill.agent.queue.every;
    }
    await sleep(TICK_MS);
    for (const { fault, description } of this.#injector.news(world))
      this.#audience.tell(`Fault: ${fault} ${description}.`);
  }

  async #waitFor(isThere: () => boolean, withinMs: number): Promise<boolean> {
    for (const deadline = Date.now() + withinMs; !isThere() && Date.now() < deadline; await this.#tick()) {
      this.#signal.throwIfAborted();
    }
    return isThere();
  }

  async #expect(otherwise: string, isThere: () => boolean): Promise<void> {
    if (await this.#waitFor(isThere, AGENT_PATIENCE_MS)) return;
    throw new InputError(
      `${otherwise} within ${formatDuration(AGENT_PATIENCE_MS)}. Add --show-output to see what it prints.`,
    );
  }
}
