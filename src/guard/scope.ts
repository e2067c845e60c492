import type { Cutoff } from './cutoff.ts';
import type { Player } from './replay/player.ts';
import type { Span, Trace } from './trace.ts';

/** Where a call is made from. */
export interface Scope {
  trace: Trace;
  parent: Span | undefined;
  workId: string | undefined;
  /** The run's own signal. */
  signal: AbortSignal | undefined;
  /** That of the attempt which this is inside. */
  cutoff: Cutoff | undefined;
  /** Set in a replay. */
  player: Player | undefined;
  /** Inside a read tool that a replay is calling for real. */
  isLiveRead?: boolean;
}
