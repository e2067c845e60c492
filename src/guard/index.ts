export type { TraceEvent } from '../policy/event.ts';
export type { CallOptions, RunOptions, ToolContext, ToolOptions } from './calls.ts';
export { RefusedError } from './errors.ts';
export { createGuard, type Guard } from './guard.ts';
export type { GuardOptions } from './options.ts';
export type { ReplayResult } from './replay/compare.ts';
export { replay } from './replay/replay.ts';
export type { RecordedDecision } from '../models/wire.ts';
