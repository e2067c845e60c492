import type { Team } from '../config/teams.ts';
import { declared } from '../names.ts';
import { formatDuration } from '../wording.ts';
import type { Score, Turn } from '../server/drill-status.ts';

/** A line for each time that a team was asked: how long until one of its members answered, against its `ackWithin`. */
export function responseTimes(
  turns: readonly Turn[],
  teams: Record<string, Pick<Team, 'ackWithin'>>,
  now: number,
): Score[] {
  return turns.map((turn): Score => {
    const { step, team, since, until, answer, wasPassedOver } = turn;
    const nth = turns.filter((other) => other.step === step).indexOf(turn) + 1;
    const name = nth === 1 ? `Response to ${step}` : `Response ${nth} to ${step}`;
    const ms = (answer?.at ?? until ?? now) - since;
    const value = answer
      ? `${formatDuration(ms)}, by ${answer.by} of ${team}`
      : `none from ${team} in ${formatDuration(ms)}`;
    const limit = declared(teams, team)?.ackWithin;
    if (limit !== undefined && ms > limit)
      return { name, value, verdict: 'fail', why: `${team} is to answer within ${formatDuration(limit)}.` };
    if (wasPassedOver)
      return { name, value, verdict: 'fail', why: `It escalated with no answer from ${team}.` };
    return { name, value, verdict: answer && limit !== undefined ? 'pass' : null };
  });
}
