import { AGENT_MOVES } from './agent.ts';
import { FAULTS } from './faults.ts';
import { GOVERNANCE_MOVES } from './governance.ts';
import { HALT_MOVES } from './halting.ts';
import { INCIDENT_MOVES } from './incident.ts';
import { PAYOUT_MOVES } from './payouts.ts';
import { PREVENTION_MOVES } from './prevention.ts';

/**
 * Everything that people, the agent and faults can do. In a sequence a move is its name and its arguments.
 *
 * - `play(trial, ...args)` does it, and gives `false` if it makes no sense just now.
 * - `takes` lists the choices for each argument.
 * - `weight` is how often it is drawn. A move with none is only played where a sequence names it.
 * - `isServerWide` moves would disturb other sequences, so theirs gets a server of its own.
 */
export const MOVES = {
  ...AGENT_MOVES,
  ...FAULTS,
  ...HALT_MOVES,
  ...PREVENTION_MOVES,
  ...INCIDENT_MOVES,
  ...PAYOUT_MOVES,
  ...GOVERNANCE_MOVES,
};
