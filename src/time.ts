export const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** A timer that is given more than this, or no number, fires at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;
