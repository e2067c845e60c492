import { satisfies } from '../incidents/incident.ts';
import type { IncidentView } from '../incidents/views.ts';
import type { Drill } from './drill-file.ts';
import type { Observations } from './scorecard.ts';
import type { DrillStage } from './stage.ts';
import { WORKER } from './world.ts';

/** A write whose pod had already looked for the halt file is in flight, and is no breach. */
const HALT_FILE_GRACE_MS = 250;

/** Follows a drill's halt: when it began and ended, and whether the pods put it to the test. */
export class HaltWatch {
  haltedAt: number | undefined;
  resumedAt: number | undefined;
  readonly #drill: Drill;
  readonly #stage: DrillStage;
  #isPast = false;

  constructor(drill: Drill, stage: DrillStage) {
    this.#drill = drill;
    this.#stage = stage;
  }

  /** Takes in the incident as it is now. True, once, when the halt is in place or there will be none. */
  follow({ steps, timeline, halts }: IncidentView): boolean {
    const { deployment } = this.#stage;
    const resume = steps.find(({ part }) => part.endsContainment);
    const letThrough = timeline.find(({ step, kind }) => step === resume?.id && kind === 'running');
    if (letThrough && this.resumedAt === undefined && halts.length === 0) {
      this.resumedAt = letThrough.at;
      deployment.setHaltFile(false);
    }

    const halt = steps.find(({ part }) => part.contains);
    if (this.#isPast || (halt && !satisfies(halt.state))) return false;
    if (halt?.endedAt && halt.state !== 'skipped') {
      deployment.setHaltFile(this.resumedAt === undefined);
      this.haltedAt = this.#drill.agent.haltFile ? Date.now() + HALT_FILE_GRACE_MS : halt.endedAt;
    }
    return (this.#isPast = true);
  }

  /** Whether each pod has been through a job while halted. One that has taken a second is done with its first. */
  get isTested(): boolean {
    const takers = this.#takers;
    const hasTried = (pod: string): boolean => takers.filter((taker) => taker === pod).length >= 2;
    return this.#isPast && (this.haltedAt === undefined || this.#stage.deployment.pods.every(hasTried));
  }

  /** Whether there is nothing left to learn: the agent writes again, or stays halted and has been tested. */
  get isSettled(): boolean {
    const { resumedAt } = this;
    if (resumedAt === undefined) return this.isTested;
    return this.#stage.world.writes().some(({ at, sender }) => sender !== WORKER && at >= resumedAt);
  }

  get observed(): Observations['halt'] {
    const { runbook, agent } = this.#drill;
    if (this.haltedAt === undefined) return undefined;
    return {
      from: this.haltedAt,
      until: this.resumedAt,
      jobsTaken: this.#takers.length,
      stopsNamedTools: runbook.steps.some((step) => step.action === 'halt-tools' && step.with.tools),
      isInEmptyDir: agent.haltFile?.includes('EMPTY_DIR') ?? false,
    };
  }

  get #takers(): string[] {
    const [from, until] = [this.haltedAt ?? Infinity, this.resumedAt ?? Infinity];
    return this.#stage.world.jobsTaken.flatMap(({ at, sender }) => (at > from && at < until ? [sender] : []));
  }
}
