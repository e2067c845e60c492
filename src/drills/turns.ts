import type { Team } from '../config/teams.ts';
import type { IncidentView } from '../incidents/views.ts';
import { declared } from '../names.ts';
import type { Turn } from '../server/drill-status.ts';

type Teams = Record<string, Pick<Team, 'members' | 'escalateTo'>>;

const ASKS = new Set(['waiting', 'failed', 'unknown']);
const MOVES_ON = new Set(['pending', 'running', 'verified', 'unverified', 'skipped']);
const ASSIGNED_TO = /^To (\S+)\.(?: |$)/;

/**
 * Each time that a team was asked about a step: as its owner, by an escalation, or by being handed it.
 * @param steps As the runbook has them, before any was handed on.
 */
export function turnsOf(
  { timeline, endedAt }: Pick<IncidentView, 'timeline' | 'endedAt'>,
  steps: readonly { id: string; owner: string }[],
  teams: Teams,
): Turn[] {
  return steps
    .flatMap((step) => turnsAt(step, timeline, teams))
    .map((turn) => ({ ...turn, until: turn.until ?? endedAt }));
}

function turnsAt(
  step: { id: string; owner: string },
  timeline: IncidentView['timeline'],
  teams: Teams,
): Turn[] {
  const turns: Turn[] = [];
  const open = (): Turn[] => turns.filter(({ until }) => until === null);
  let { owner } = step;
  let lastAsked = owner;

  function ask(team: string, at: number): void {
    lastAsked = team;
    if (open().some((turn) => turn.team === team)) return;
    turns.push({ step: step.id, team, since: at, until: null, answer: null, wasPassedOver: false });
  }
  function end(at: number, except?: string): void {
    for (const turn of open()) if (turn.team !== except) turn.until = at;
  }

  for (const { at, kind, actor, detail } of timeline.filter((entry) => entry.step === step.id)) {
    if (kind === 'assigned') {
      owner = ASSIGNED_TO.exec(detail ?? '')?.[1] ?? owner;
      if (open().length > 0) ask(owner, at);
    }
    for (const turn of open())
      if (actor !== null && declared(teams, turn.team)?.members.includes(actor))
        turn.answer ??= { at, by: actor };

    if (kind === 'assigned') end(at, owner);
    if (ASKS.has(kind) || MOVES_ON.has(kind)) end(at);
    if (ASKS.has(kind)) ask(owner, at);
    if (kind === 'escalated') {
      for (const turn of open()) turn.wasPassedOver ||= turn.team === lastAsked && turn.answer === null;
      ask(declared(teams, lastAsked)?.escalateTo ?? lastAsked, at);
    }
  }
  return turns;
}
