/** File systems and processes read one clock with different precision. No claim is tested this near an edge. */
export const EDGE_MS = 50;

/**
 * Whether a call or a record lies in a window beyond doubt. It `beganAt` by its own clock, and `endedAt` by the
 * server's, which may be ahead: so both clocks agree that it does.
 */
export function isWithin({ beganAt, endedAt }, since: number, until: number | null) {
  return beganAt >= since + EDGE_MS && endedAt <= (until ?? Infinity) - EDGE_MS;
}

/** Some stores keep times only in steps, such as whole seconds. */
export function isBefore({ endedAt, timeStepMs = 0 }, since: number) {
  return endedAt + timeStepMs <= since - EDGE_MS;
}
