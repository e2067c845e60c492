/** How the process that rewrites a SQLite file ends. */
export const COMPACT_EXITS = { done: 0, inUse: 10, noSpace: 11 };
