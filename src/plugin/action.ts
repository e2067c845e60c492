import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { Observation } from '../proof.ts';
import type { Kinds } from './kinds.ts';

export const PHASES = ['contain', 'preserve', 'roll-back', 'recover', 'follow-up'] as const;
export type Phase = (typeof PHASES)[number];

export interface Plan<Target = unknown> {
  /** What would change, for the person who approves it. */
  summary: string;
  /** Stored as JSON and fixed, so that every attempt aims at the same thing. */
  target: Target;
  /** A person must do it, then mark it done. */
  byHand?: boolean;
  /** The owner must approve it, even if the runbook asks for no approval. */
  needsApproval?: boolean;
}

/** What an action is told of its incident. Times are milliseconds since 1970. */
export interface IncidentFacts {
  id: string;
  startedBy: string;
  openedAt: number;
  windowStart: number;
  /** Null until the agent is resumed, or its writes are reviewed. */
  windowEnd: number | null;
}

export interface StepContext<Args = unknown> {
  /** The step's `with`, with its references filled in, as the action's schema gives it. */
  args: Args;
  incident: IncidentFacts;
  stepId: string;
  /** The same for every attempt at this step, so it can serve as an idempotency key. */
  requestId: string;
  timeoutMs: number;
  /** Fires when the step's timeout has passed, or its incident is cancelled. */
  signal: AbortSignal;
  /** The project's folder. */
  root: string;
  /** The connector with this name in `firebreak.yaml`. */
  connect: <Kind extends keyof Kinds>(kind: Kind, name: string) => Kinds[Kind];
}

export interface ApplyContext<Args = unknown> extends StepContext<Args> {
  /** Stores the process group of a command, which can outlive a killed worker. */
  recordProcess: (pid: number) => Promise<void>;
  /** Set where the step says `showOutput`. If the attempt goes wrong, its owners are shown this text. */
  keepOutput?: ((text: string) => void) | undefined;
}

export interface CheckContext {
  /** The project's folder. */
  root: string;
  /** The names in `firebreak.yaml` of the connectors of one kind. */
  connectors: (kind: keyof Kinds) => string[];
}

/** An attempt whose worker never said how it ended. */
export interface LostAttempt {
  /** What `recordProcess` stored. */
  pid: number | null;
  host: string;
  workerPid: number;
}

/** `orphaned`: it outlived its worker. */
export type AttemptTrace = 'never-began' | 'may-be-running' | 'orphaned' | 'over';

/** All that Firebreak knows of an action without calling it. */
export interface Traits {
  /** What a step gives as its `action`. */
  name: string;
  /** Default: `roll-back`. */
  phase?: Phase;
  /** For a step that sets none, such as `10m`. Default: 30s. */
  timeout?: string;
  /** Actions on the same agent that must come first, where the runbook has them. */
  follows?: readonly string[];
  /** An action that the runbook must have. */
  requires?: string;
  /** False if its proof is of one moment, such as a resume, and so is not read again once it has held. */
  lasts?: boolean;
  /** A proof that falls short means that people have work left, not that the step failed. */
  waitsForProof?: boolean;
  /** It stops the agent, so it may wait for no person, and a first step is applied as the incident opens. */
  contains?: boolean;
  /** It lets the agent go, so a later alert opens a new incident. */
  endsContainment?: boolean;
  /** Its proof is read again whenever a write is given a disposition. */
  reviewsEffects?: boolean;
  /** It undoes writes, so its owner approves every reversal, and its proof is read again when they change. */
  reversesEffects?: boolean;
  /** It deletes leaked data, so its receipt says what is still leaked. */
  purges?: boolean;
  /** What evidence must no longer read once this has been attempted. */
  changes?: 'credentials' | 'prompt';
  /** Its proof comes from replicas, so it is read as soon as one reports. */
  watchesReplicas?: boolean;
  /** False if its plan never rewords an argument, so that masking a private input in it is enough. */
  quotesArgs?: boolean;
}

/** The traits that say what part a step plays in its incident, by which it is shown and scored. */
export type Part = Pick<
  Traits,
  'contains' | 'endsContainment' | 'reviewsEffects' | 'reversesEffects' | 'purges' | 'changes'
>;

export function partOf(action: Traits): Part {
  const { contains, endsContainment, reviewsEffects, reversesEffects, purges, changes } = action;
  return { contains, endsContainment, reviewsEffects, reversesEffects, purges, changes };
}

/** The hooks that do a step's work. `Extra` is what a shipped action closes over. */
export interface Work<Args, Target, Extra = unknown> {
  /** Reads only. */
  plan(context: StepContext<Args> & Extra): Promise<Plan<Target>>;
  /** A `FailedError` means that it failed. After any other error, nobody knows. */
  apply(context: ApplyContext<Args> & Extra, target: Target): Promise<void>;
  /** Reads the world, and says whether the effect is there. */
  verify(context: StepContext<Args> & Extra, target: Target): Promise<Observation>;
  /**
   * Whether a plan has stopped naming what the step is for, as when the window has been widened. The step is then
   * planned and approved anew.
   */
  isOutdated?(context: StepContext<Args> & Extra, target: Target): boolean | Promise<boolean>;
  /** Whether the effect must last, so that it is checked again and put back. False once it is undone on purpose. */
  mustLast?(context: StepContext<Args> & Extra): boolean | Promise<boolean>;
}

// A method's type, which lets actions with different arguments share one list.
type Predicate<Args> = { test(args: Args): boolean }['test'];

/** One thing that a step can do. */
export interface Action<Args = unknown, Target = unknown, Extra = unknown>
  extends Traits, Work<Args, Target, Extra> {
  /** Checks a step's `with`. Without it, any keys pass. */
  args?: StandardSchemaV1<unknown, Args>;
  /** Checks a stored plan's target, which an earlier version of the action may have made. */
  target?: StandardSchemaV1<unknown, Target>;
  /** Whether applying it twice is the same as once. Default: false. */
  repeatable?: boolean | Predicate<Args>;
  /** Complaints about `with` as it is written, each with its key. */
  check?(args: Args, context: CheckContext): [key: string, complaint: string][];
  /** What became of an attempt with no outcome, where that can be known. */
  traceAttempt?(attempt: LostAttempt): AttemptTrace;
  /** Whether verify needs a worker's own programs or secrets, so that another host cannot read the proof. */
  verifiesOnWorker?(args: Args): boolean;
}

/** Declares an action. A plug-in's default export is a list of actions and connectors. */
export function defineAction<Args = Record<string, unknown>, Target = unknown>(
  action: Action<Args, Target>,
): Action<Args, Target> {
  return action;
}
