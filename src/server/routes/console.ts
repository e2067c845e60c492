import { checkAgentIsKnown } from '../../halts/agents.ts';
import { blockersOf, lossesToAccept } from '../../incidents/ending.ts';
import { readIncident } from '../../incidents/incident.ts';
import { agentActivity } from '../console/agent-activity.ts';
import { agentCard } from '../console/agent-card.ts';
import { purgeMatches } from '../console/purge-matches.ts';
import { roomOf } from '../console/room.ts';
import { whenReady } from '../pieces.ts';
import { route } from '../route.ts';

/** Verdicts and counts in the words in which a page shows them. */
export const consoleRoutes = [
  route('GET agents/:name/card', {
    summary: 'Say how an agent stands, without waiting for a slow connector',
    right: 'agents.read',
    async handle({ services, caller, params: { name } }) {
      await checkAgentIsKnown(services, name);
      return agentCard(services, caller, name);
    },
  }),
  route('GET agents/:name/activity', {
    summary: "Read an agent's tools, its limits, and its writes of the last hour",
    right: 'agents.read',
    async handle({ services, params: { name } }) {
      await checkAgentIsKnown(services, name);
      return agentActivity(services, name);
    },
  }),
  route('GET incidents/:id/room', {
    summary: 'Read an incident, with whether its agents are stopped and what is still leaked',
    notes: 'What they did is the `assessment` of the effects.',
    right: 'incidents.read',
    handle: ({ services, caller, params }) => roomOf(services, caller, params.id),
  }),
  route('GET incidents/:id/blockers', {
    summary: 'Say what keeps an incident from closing',
    notes: '`losses` do not, if a reason is given. Closing reads every proof again, and so may find more.',
    right: 'incidents.read',
    async handle({ services, params }) {
      const incident = await readIncident(services.store, params.id);
      return {
        blockers: (await blockersOf(services, incident)).map(({ reason }) => reason),
        losses: await lossesToAccept(services, incident, incident.windowEnd ?? Date.now()),
      };
    },
  }),
  route('GET incidents/:id/steps/:step/matches', {
    summary: "Name each record that a step's purge would delete now",
    notes: 'It is for the team that owns the step.',
    right: 'incidents.act',
    handle: ({ services, caller, params }) =>
      whenReady(purgeMatches(services, caller, params.id, params.step)),
  }),
];
