import { signInLink } from '../server/console/links.ts';
import type { Drill } from './drill-file.ts';
import type { DrillStage } from './stage.ts';

/** Someone who plays an owner, with a token of their own. */
export interface Participant {
  name: string;
  teams: string[];
  token: string;
  /** Signs them in to the console, once. */
  link: string;
}

export interface Invitation {
  url: string;
  players: Participant[];
  /** For the shared screen. */
  screenLink: string;
}

/** Each member of a team that owns a step, or that one escalates to. A team with no members gets one player. */
export async function invite(
  { home, runbook }: Drill,
  { server, tokenFor }: DrillStage,
): Promise<Invitation> {
  const { services, url } = server;
  const { teams } = home.config;
  const playing = new Set(runbook.steps.map(({ owner }) => owner));
  for (const team of playing) playing.add(teams[team]?.escalateTo ?? team);
  const membersOf = (team: string): string[] => (teams[team]?.members.length ? teams[team].members : [team]);

  const players: Participant[] = [];
  for (const name of new Set([...playing].flatMap(membersOf))) {
    players.push({
      name,
      teams: [...playing].filter((team) => membersOf(team).includes(name)),
      token: await tokenFor(name, 'responder'),
      link: await signInLink(services, url, { name, role: 'responder' }),
    });
  }
  return {
    url,
    players,
    screenLink: await signInLink(services, url, { name: 'screen', role: 'viewer' }, '/game-day'),
  };
}
