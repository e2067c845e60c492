import type { RecordedDecision } from '../../models/wire.ts';
import type { ApiWire } from '../../models/wires.ts';

/** What an adapter knows of one call to a model, beyond what the guard can see in its answer. */
export interface Adapter {
  /** How often the client has tried this call before. */
  retry: number;
  /** The format that the caller expects, where the request tells. It may not be the recorded one. */
  wire: ApiWire | undefined;
  /** The answer in a replay. */
  build: (wire: ApiWire, decision: RecordedDecision) => unknown;
  /** The chunks that one piece of a stream completes. Default: each piece is a chunk. */
  chunksIn?: (piece: unknown) => unknown[];
}

/** Makes one recorded call to a model. */
export type Ask = <Output>(
  name: unknown,
  call: (context: { signal: AbortSignal }) => PromiseLike<Output>,
  adapter: Adapter,
) => Promise<Output>;

/** Fires at a halt, or when the caller's own does. */
export function eitherSignal(halt: AbortSignal, own: AbortSignal | null | undefined): AbortSignal {
  return own ? AbortSignal.any([halt, own]) : halt;
}
