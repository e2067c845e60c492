import type { Team } from '../config/teams.ts';
import type { IncidentView } from '../incidents/views.ts';
import { declared } from '../policy/names.ts';
import { formatDuration } from '../wording.ts';
import type { Score } from './status.ts';

/** For each step that needed a person: how long until one first answered, against the team's `ackWithin`. */
export function responseTimes({ steps, timeline }: IncidentView, teams: Record<string, Team>): Score[] {
  return steps.flatMap(({ id, owner }): Score[] => {
    const entries = timeline.filter(({ step }) => step === id);
    const asked = entries.find(({ kind }) => ['waiting', 'unknown', 'failed'].includes(kind));
    if (!asked) return [];
    const name = `Response to ${id}`;
    const answer = entries.slice(entries.indexOf(asked)).find(({ actor }) => actor !== null);
    if (!answer) return [{ name, value: `none from ${owner}`, verdict: null }];
    const ms = answer.at - asked.at;
    const value = `${formatDuration(ms)}, by ${answer.actor}`;
    const limit = declared(teams, owner)?.ackWithin;
    if (limit === undefined || ms <= limit)
      return [{ name, value, verdict: limit === undefined ? null : 'pass' }];
    return [{ name, value, verdict: 'fail', why: `${owner} is to answer within ${formatDuration(limit)}.` }];
  });
}
