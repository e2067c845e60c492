import type { Injection } from '../chaos/schedule.ts';
import type { Drill } from './drill-file.ts';
import { describeFault, FaultEntry } from './fault-entries.ts';
import type { DrillFault } from '../server/drill-status.ts';
import { placesOf, type World } from './world.ts';

/** What the faults that need no call act on. */
export interface Targets {
  world: World;
  killPod(options: { wipeEmptyDir: boolean }): void;
  killWorkerAt(step: string, onKill: () => void): void;
  deleteTraces(): Promise<void>;
}

type Moment = 'outage' | 'alert' | 'halt';

interface Planned {
  entry: FaultEntry;
  injection?: Injection;
  firedAt?: number;
}

/** Sets each of a drill's faults off at its moment, and knows which have fired. */
export class Injector {
  readonly #planned: Planned[];
  readonly #workerRoutes: string[];
  readonly #told = new Set<number>();

  constructor(drill: Drill) {
    this.#planned = drill.faults.map((entry) => ({ entry }));
    this.#workerRoutes = placesOf(drill).workerRoutes;
  }

  get faults(): DrillFault[] {
    return this.#planned.map(({ entry, firedAt = null }) => ({
      fault: entry.fault,
      description: describeFault(entry),
      fired: firedAt !== null,
      firedAt,
    }));
  }

  /** Whether all have fired that aim at the agent, as opposed to a step that may be yet to come. */
  get hasHitAgent(): boolean {
    return this.#planned.every(
      ({ entry, firedAt }) =>
        firedAt || entry.fault === 'worker-kill' || this.#workerRoutes.includes(entry.at ?? ''),
    );
  }

  async reach(moment: Moment, targets: Targets): Promise<void> {
    for (const planned of this.#planned) {
      if (momentOf(planned.entry) === moment) await this.#setOff(planned, targets);
    }
  }

  /** The faults that have fired since this was last asked. */
  news({ engine }: World): DrillFault[] {
    for (const planned of this.#planned) {
      if (planned.injection && engine.fired.includes(planned.injection)) planned.firedAt ??= Date.now();
    }
    return this.faults.filter(({ fired }, index) => fired && !this.#told.has(index) && this.#told.add(index));
  }

  async #setOff(planned: Planned, targets: Targets): Promise<void> {
    const { fault, at, when, step = '' } = planned.entry;
    const fire = (): void => void (planned.firedAt = Date.now());
    if (at !== undefined) {
      // The engine kills whoever sent the call, and on these routes that is the worker.
      planned.injection = targets.world.arm(at, {
        fault: fault === 'worker-kill' ? 'container-restart' : fault,
        when,
      });
    } else if (fault === 'worker-kill') {
      targets.killWorkerAt(step, fire);
    } else {
      if (fault === 'delete-traces') await targets.deleteTraces();
      else targets.killPod({ wipeEmptyDir: fault === 'pod-replace' });
      fire();
    }
  }
}

function momentOf({ during, at, step }: FaultEntry): Moment {
  if (during === 'outage') return 'outage';
  return at === undefined && step === undefined ? 'halt' : 'alert';
}

/** The routes of a stand-in that each action writes to. */
const WRITES_OF: Record<string, RegExp | undefined> = {
  'rotate-credentials': / POST \/(keys|revocations)$/,
  'restore-prompt': / PATCH /,
  'purge-data': / POST \/delete$/,
};

/** A drill's own faults for the agent, and for the playbook a kill in each step and a lost reply at each write. */
export function atEveryStep(drill: Drill): FaultEntry[] {
  const { workerRoutes } = placesOf(drill);
  const outreach = drill.agent.uses.find(({ kind }) => kind === 'outreach')?.name;
  const { steps } = drill.runbook;
  const written = workerRoutes.filter(
    (route) =>
      !route.startsWith(`${outreach} `) && steps.some(({ action }) => WRITES_OF[action]?.test(route)),
  );
  return [
    ...drill.faults.filter(({ fault, at = '' }) => fault !== 'worker-kill' && !workerRoutes.includes(at)),
    ...written.map((at) => FaultEntry.parse({ fault: 'reset', at })),
    ...steps.map(({ id }) => FaultEntry.parse({ fault: 'worker-kill', step: id })),
  ];
}
