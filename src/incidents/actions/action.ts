import { z } from 'zod';
import type { Project } from '../../config/project.ts';
import type { AttemptRow } from '../../store/tables.ts';
import type { Incident } from '../incident.ts';
import type { ActionName, Phase } from '../runbook.ts';
import type { Services } from '../services.ts';

/** What verify saw. `detail` is shown and kept, so it holds Firebreak's words and never an input. */
export interface Proof {
  status:
    /** The effect is there. */
    | 'holds'
    /** It was applied, and the proof is on its way. */
    | 'pending'
    /** It was applied, and as things are it cannot be shown to be whole. */
    | 'partial'
    /** The effect is not there. */
    | 'refuted'
    /** There is nothing to read back. */
    | 'none';
  detail: string;
}

export interface Plan<Target = unknown> {
  /** What would change, for the person who approves it. */
  summary: string;
  /** Fixed once, so that every attempt aims at the same thing. */
  target: Target;
  /** A person must do it, then mark it done. */
  byHand?: boolean;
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
  verify(context: StepContext<Args>, target: Target): Promise<Proof>;
  /** Whether applying it twice is the same as once. */
  isRepeatable(args: Args): boolean;
  /** What became of an attempt with no outcome, where that can be known. `orphaned`: it outlived its worker. */
  traceAttempt?(attempt: AttemptRow): 'never-began' | 'may-be-running' | 'orphaned' | 'over';
  /** Whether the effect must last, so that it is checked again and put back. */
  mustLast?(context: StepContext<Args>): Promise<boolean>;
  /** A refuted proof means that people have work left, not that the step failed. */
  waitsForProof?: boolean;
}

export const AgentArgs = z.strictObject({ agent: z.string().min(1) });
export type AgentArgs = z.infer<typeof AgentArgs>;

export const NO_PROOF: Proof = { status: 'none', detail: 'There is nothing to read back.' };

/** Several proofs as one, which is as weak as the weakest. */
export function allOf(proofs: readonly Proof[]): Proof {
  const weakestFirst = ['refuted', 'pending', 'partial', 'none', 'holds'] as const;
  const status = weakestFirst.find((candidate) => proofs.some((proof) => proof.status === candidate));
  return status ? { status, detail: proofs.map(({ detail }) => detail).join(' ') } : NO_PROOF;
}

/** The plan of a step that has no connector to work with. */
export function byHand<Target>(agent: string, key: string, target: Target): Plan<Target> {
  return {
    summary: `firebreak.yaml gives ${agent} no \`${key}\`, so this is done by hand.`,
    target,
    byHand: true,
  };
}
