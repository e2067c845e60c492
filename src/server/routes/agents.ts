import { Hono } from 'hono';
import { z } from 'zod';
import { checkAgentIsKnown, knownAgents } from '../../incidents/containment.ts';
import { agentStatus, haltAgent, resumeAgent } from '../../incidents/halting.ts';
import { HaltScope, LeaseRequest } from '../../policy/halt.ts';
import { Name } from '../../policy/names.ts';
import { bodyOf, checkSpeaksFor, permit } from '../access.ts';
import type { Env, Services } from '../context.ts';
import { LeaseDesk } from '../leases.ts';

export const HaltRequest = z.object({ scope: HaltScope.default('writes') });
export const ResumeRequest = z.object({ holder: Name.optional() });

export function agentRoutes(services: Services): Hono<Env> {
  const { store } = services;
  const desk = new LeaseDesk(services);
  return new Hono<Env>()
    .post('/leases', permit(store, 'leases.hold'), async (c) => {
      const request = await bodyOf(c, LeaseRequest);
      checkSpeaksFor(c.var.caller, request.agent);
      return c.json(await desk.grant(request, c.req.raw.signal));
    })
    .get('/agents', permit(store, 'agents.read'), async (c) => {
      const names = await knownAgents(services);
      return c.json({ agents: await Promise.all(names.map((name) => agentStatus(services, name))) });
    })
    .get('/agents/:name', permit(store, 'agents.read'), async (c) => {
      await checkAgentIsKnown(services, c.req.param('name'));
      return c.json(await agentStatus(services, c.req.param('name')));
    })
    .post('/agents/:name/halt', permit(store, 'agents.halt'), async (c) => {
      const { scope } = await bodyOf(c, HaltRequest);
      await haltAgent(services, c.var.caller, c.req.param('name'), scope);
      return c.json({ holder: c.var.caller.name, ...(await agentStatus(services, c.req.param('name'))) });
    })
    .post('/agents/:name/resume', permit(store, 'agents.halt'), async (c) => {
      const { holder } = await bodyOf(c, ResumeRequest);
      const released = await resumeAgent(services, c.var.caller, c.req.param('name'), holder);
      return c.json({ released, ...(await agentStatus(services, c.req.param('name'))) });
    });
}
