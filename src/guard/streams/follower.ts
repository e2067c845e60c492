/** How a stream ended. `left`: its reader stopped early. */
export type StreamEnd =
  { kind: 'done'; returned?: unknown } | { kind: 'left' } | { kind: 'threw'; error: unknown };

export interface Follower {
  /** Cuts the stream off: its source is closed, and its reader gets the reason. */
  signal: AbortSignal;
  /** Wraps each request for the next value, since that is when a generator does its work. */
  step<T>(next: () => Promise<T>): Promise<T>;
  /** The same for a reader that cannot wait. */
  stepNow<T>(next: () => T): T;
  onValue(value: unknown): void;
  /** Called once. */
  onEnd(end: StreamEnd): void;
}
