export type { TraceEvent } from '../policy/event.ts';
export { RefusedError } from './errors.ts';
export { createGuard, type Guard, type RunOptions, type ToolContext, type ToolOptions } from './guard.ts';
export type { GuardOptions } from './options.ts';
export type { ReplayResult } from './replay/compare.ts';
export { replay } from './replay/replay.ts';
