import { z } from 'zod';
import type { Project } from '../../config/project.ts';
import type { Observation } from '../../proof.ts';
import type { AttemptRow } from '../../store/tables.ts';
import type { Incident } from '../incident.ts';
import type { ActionName, Phase } from '../runbook.ts';
import type { Services } from '../services.ts';

export interface Plan<Target = unknown> {
  /** What would change, for the person who approves it. */
  summary: string;
  /** Fixed once, so that every attempt aims at the same thing. */
  target: Target;
  /** A person must do it, then mark it done. */
  byHand?: boolean;
  /** The owner must approve it, even if the runbook asks for no approval. */
  needsApproval?: boolean;
}

export interface StepContext<Args> extends Services {
  incident: Incident;
  stepId: string;
  args: Args;
  timeoutMs: number;
}

export interface Applying<Args> extends StepContext<Args> {
  /** The same for every attempt at this step. */
  requestId: string;
  /** Fires if the incident is cancelled meanwhile. */
  signal: AbortSignal;
  /** Stores the process group of a command, which can outlive a killed worker. */
  recordProcess: (pid: number) => Promise<void>;
}

/**
 * One thing that a step can do. An InputError from `apply` means that it failed;
 * any other error means that nobody knows.
 */
export interface Action<Args = unknown, Target = unknown> {
  Args: z.ZodType<Args>;
  Target: z.ZodType<Target>;
  phase: Phase;
  defaultTimeoutMs?: number;
  /** Actions on the same agent that must come first, where the runbook has them. */
  follows?: ActionName[];
  /** An action that the runbook must have. */
  requires?: ActionName;
  /** Complaints about `with` as it is written, each with its key. */
  check?(args: Args, project: Project): [key: string, complaint: string][];
  /** Reads only. */
  plan(context: StepContext<Args>): Promise<Plan<Target>>;
  apply(context: Applying<Args>, target: Target): Promise<void>;
  verify(context: StepContext<Args>, target: Target): Promise<Observation>;
  /**
   * Whether a plan has stopped naming what the step is for, as when the window has been widened. The step is then
   * planned and approved anew.
   */
  isOutdated?(context: StepContext<Args>, target: Target): boolean | Promise<boolean>;
  /** Whether applying it twice is the same as once. */
  isRepeatable(args: Args): boolean;
  /** What became of an attempt with no outcome, where that can be known. `orphaned`: it outlived its worker. */
  traceAttempt?(attempt: AttemptRow): 'never-began' | 'may-be-running' | 'orphaned' | 'over';
  /** Whether the effect must last, so that it is checked again and put back. */
  mustLast?(context: StepContext<Args>): Promise<boolean>;
  /** Whether verify needs a worker's own programs or secrets, so that another host cannot read the proof. */
  verifiesOnWorker?(args: Args): boolean;
  /** False if its proof is of one moment, such as a resume, and so is not read again once it has held. */
  lasts?: boolean;
  /** A proof that falls short means that people have work left, not that the step failed. */
  waitsForProof?: boolean;
}

export const AgentArgs = z.strictObject({ agent: z.string().min(1) });
export type AgentArgs = z.infer<typeof AgentArgs>;

/** The plan of a step that has no connector to work with. */
export function byHand<Target>(agent: string, key: string, target: Target): Plan<Target> {
  return {
    summary: `firebreak.yaml gives ${agent} no \`${key}\`, so this is done by hand.`,
    target,
    byHand: true,
  };
}
