import type { RecordedDecision } from '../models/wire.ts';

/** What the guard hands a tool on each attempt. */
export interface ToolContext {
  /** Fires when the attempt times out, or a halt covers it. */
  signal: AbortSignal;
  /** For a write in a run that has a `workId`. Send it as the `Idempotency-Key` header. */
  idempotencyKey: string | undefined;
}

export interface ToolOptions {
  /** How long one attempt may take, not counting a wait for a lease; for a stream, each value. Default: no limit. */
  timeoutMs?: number;
  /** Further attempts after a `timeout`, up to 3. Default: 0. Set it on a write only if the service honours the key. */
  retries?: number;
}

/** A guarded tool's second argument. The Vercel AI SDK, MCP and LangChain each pass one of these by themselves. */
export interface CallOptions {
  /** Ends a write's wait for a lease. */
  signal?: AbortSignal | undefined;
  /** The same, by the Vercel AI SDK's name. */
  abortSignal?: AbortSignal | undefined;
}

/** Two signatures, so that it also fits where the second argument is something else, as in `list.map(tool)`. */
export interface GuardedTool<Args, Output> {
  (args: Args, options: CallOptions): Output;
  (args: Args): Output;
}

/** What a guarded tool returns. A generator stays one; any other stream can be awaited, or iterated at once. */
export type Returned<Result> = 0 extends 1 & Result
  ? Promise<Result>
  : [Result] extends [PromiseLike<unknown>]
    ? Promise<Awaited<Result>>
    : [Result] extends [AsyncGenerator<infer Value, infer Last, infer Sent>]
      ? AsyncGenerator<Value, Last, Sent>
      : [Result] extends [AsyncIterable<infer Value>]
        ? Promise<Result> & AsyncIterable<Value>
        : Promise<Awaited<Result>>;

export type Tool = (args: never, context: ToolContext) => unknown;

/** The same tools with the same types, less the context, which the guard supplies. */
export type Guarded<Tools extends Record<string, Tool>> = {
  [Name in keyof Tools]: GuardedTool<
    Parameters<Tools[Name]> extends [] ? void : Parameters<Tools[Name]>[0],
    Returned<ReturnType<Tools[Name]>>
  >;
};

export interface ModelOptions<Output> {
  /** Turns a recorded decision into this call's answer, for a format that the guard does not know. */
  rebuild?: (decision: RecordedDecision) => Output;
}

export interface RunOptions<Input> {
  input: Input;
  /** The caller's id for this job, the same when it is delivered again. */
  workId?: string;
  promptVersion?: string;
  /** Ends the wait for a lease of any write in this run. */
  signal?: AbortSignal | undefined;
}

/** What the guard hands a run. */
export interface RunContext {
  traceId: string;
  /** The version to load the prompt by. In a replay it is the recorded one. */
  promptVersion: string | undefined;
}
