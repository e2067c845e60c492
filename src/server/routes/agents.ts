import { Hono } from 'hono';
import { z } from 'zod';
import { checkAgentIsKnown, knownAgents } from '../../halts/agents.ts';
import { stateGone } from '../../halts/gone.ts';
import { haltAgent, resumeAgent } from '../../halts/halting.ts';
import { agentStatus } from '../../halts/status.ts';
import { HaltScope, LeaseRequest, ToolNames } from '../../policy/halt.ts';
import { Name } from '../../names.ts';
import { bodyOf, checkSpeaksFor, permit } from '../access.ts';
import type { Env, Stores } from '../context.ts';
import { LeaseDesk } from '../leases.ts';

export const HaltRequest = z.object({ scope: HaltScope.default('writes') });
export const ResumeRequest = z
  .object({ holder: Name.optional(), scope: HaltScope.optional(), tools: ToolNames.optional() })
  .refine(({ scope, tools }) => !scope || !tools, 'takes `scope` or `tools`, not both');
export const GoneRequest = z.object({ reason: z.string().trim().min(1).max(10_000) });

export function agentRoutes(services: Stores): Hono<Env> {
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
      return c.json({
        agents: await Promise.all(names.map((name) => agentStatus(services, c.var.caller, name))),
      });
    })
    .get('/agents/:name', permit(store, 'agents.read'), async (c) => {
      await checkAgentIsKnown(services, c.req.param('name'));
      return c.json(await agentStatus(services, c.var.caller, c.req.param('name')));
    })
    .post('/agents/:name/halt', permit(store, 'agents.halt'), async (c) => {
      const { scope } = await bodyOf(c, HaltRequest);
      await haltAgent(services, c.var.caller, c.req.param('name'), scope);
      return c.json({
        holder: c.var.caller.name,
        ...(await agentStatus(services, c.var.caller, c.req.param('name'))),
      });
    })
    .post('/agents/:name/resume', permit(store, 'agents.halt'), async (c) => {
      const { holder, scope, tools } = await bodyOf(c, ResumeRequest);
      const released = await resumeAgent(services, c.var.caller, c.req.param('name'), {
        holder,
        only: tools ?? scope,
      });
      return c.json({ released, ...(await agentStatus(services, c.var.caller, c.req.param('name'))) });
    })
    .post('/agents/:name/replicas/:replica/gone', permit(store, 'agents.halt'), async (c) => {
      const { name, replica } = c.req.param();
      await stateGone(services, c.var.caller, name, replica, (await bodyOf(c, GoneRequest)).reason);
      return c.json(await agentStatus(services, c.var.caller, name));
    });
}
