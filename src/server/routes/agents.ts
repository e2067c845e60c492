import { z } from 'zod';
import { checkAgentIsKnown, knownAgents } from '../../halts/agents.ts';
import { stateGone } from '../../halts/gone.ts';
import { haltAgent, resumeAgent } from '../../halts/halting.ts';
import { agentStatus } from '../../halts/status.ts';
import { TIME_HEADER } from '../../policy/clock.ts';
import { HaltScope, LeaseRequest, ToolNames } from '../../policy/halt.ts';
import { Name } from '../../names.ts';
import { checkSpeaksFor } from '../access.ts';
import { KIB, laneRoute, route } from '../route.ts';

/** Leases, a halt, its proof and its release. */
export const haltRoutes = [
  laneRoute('POST leases', {
    summary: "Renew a replica's lease, and learn its halts",
    notes: 'A long poll: it is held until the halts change, or for a third of the lease.',
    right: 'leases.hold',
    body: LeaseRequest,
    maxBodyBytes: 8 * KIB,
    async handle({ services, caller, body, c }) {
      checkSpeaksFor(caller, body.agent);
      const grant = await services.leaseDesk.grant(body);
      c.header(TIME_HEADER, String(Date.now()));
      return grant;
    },
  }),
  laneRoute('GET agents/:name', {
    summary: 'Read an agent',
    right: 'agents.read',
    async handle({ services, caller, params: { name } }) {
      await checkAgentIsKnown(services, name);
      return agentStatus(services, caller, name);
    },
  }),
  laneRoute('POST agents/:name/halt', {
    summary: "Halt an agent in the caller's name",
    notes:
      "Scopes add up. It does not wait for the replicas. Read the agent until the halt's proof is no longer `pending`.",
    right: 'agents.halt',
    body: z.object({ scope: HaltScope.default('writes') }),
    maxBodyBytes: 64 * KIB,
    async handle({ services, caller, params: { name }, body }) {
      await haltAgent(services, caller, name, body.scope);
      return { holder: caller.name, ...(await agentStatus(services, caller, name)) };
    },
  }),
  laneRoute('POST agents/:name/resume', {
    summary: "Release one holder's halt",
    notes: 'With `scope` or `tools`, it releases only that, and the rest of the halt stays.',
    right: 'agents.halt',
    body: z
      .object({ holder: Name.optional(), scope: HaltScope.optional(), tools: ToolNames.optional() })
      .refine(({ scope, tools }) => !scope || !tools, 'takes `scope` or `tools`, not both'),
    maxBodyBytes: 64 * KIB,
    async handle({ services, caller, params: { name }, body: { holder, scope, tools } }) {
      const released = await resumeAgent(services, caller, name, { holder, only: tools ?? scope });
      return { released, ...(await agentStatus(services, caller, name)) };
    },
  }),
];

export const agentRoutes = [
  ...haltRoutes,
  route('GET agents', {
    summary: 'List agents, with their replicas and halts',
    right: 'agents.read',
    async handle({ services, caller }) {
      const names = await knownAgents(services);
      return { agents: await Promise.all(names.map((name) => agentStatus(services, caller, name))) };
    },
  }),
  route('POST agents/:name/replicas/:replica/gone', {
    summary: 'State that a replica no longer runs',
    notes: "It is shown as the caller's word, and is void if the replica is heard again.",
    right: 'agents.halt',
    body: z.object({ reason: z.string().trim().min(1).max(10_000) }),
    maxBodyBytes: 64 * KIB,
    async handle({ services, caller, params: { name, replica }, body }) {
      await stateGone(services, caller, name, replica, body.reason);
      return agentStatus(services, caller, name);
    },
  }),
];
