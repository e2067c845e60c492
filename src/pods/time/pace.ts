/** `real` waits out every timer, and starts each process afresh. `fast` lets Firebreak cut both short where it can. */
export type Pace = 'real' | 'fast';

/** How the runs of a search kept time. */
export interface Timing {
  /** `virtual` in process. For a command, `shortened` once the clock has skipped a wait. */
  time: 'virtual' | 'shortened' | 'real';
  /** `warm` once an agent was forked from an interpreter that had its libraries loaded. */
  start: 'warm' | 'cold';
  /** Why a command's time could not be shortened. */
  why?: string | undefined;
}
