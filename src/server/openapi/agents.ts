import { z } from 'zod';
import { STANDINGS } from '../../halts/standing.ts';
import { HaltScope, LeaseGrant, LeaseRequest } from '../../policy/halt.ts';
import { GoneRequest, HaltRequest, ResumeRequest } from '../routes/agents.ts';
import { count, flag, Proof, text, time } from './answers.ts';
import type { Operations } from './operation.ts';

const Agent = z
  .object({
    name: text,
    expectedReplicas: count,
    halts: z.array(z.object({ holder: text, scope: HaltScope, epoch: count, placedAt: time, proof: Proof })),
    replicas: z.array(
      z.object({
        name: text,
        isLive: flag,
        mode: text,
        promptVersion: text.nullable(),
        release: text.nullable(),
        writesInFlight: count,
        hasForeignKey: flag,
        standing: z.enum(STANDINGS).nullable(),
        statement: z.object({ by: text, reason: text.nullable() }).nullable(),
      }),
    ),
    silent: z.array(text),
  })
  .meta({ id: 'Agent' });

export const AGENTS: Operations = {
  'POST leases': {
    summary: "Renew a replica's lease, and learn its halts",
    notes: 'A long poll: it is held until the halts change, or for a third of the lease.',
    right: 'leases.hold',
    body: LeaseRequest,
    answer: LeaseGrant,
  },
  'GET agents': {
    summary: 'List agents, with their replicas and halts',
    right: 'agents.read',
    answer: z.object({ agents: z.array(Agent) }),
  },
  'GET agents/:name': { summary: 'Read an agent', right: 'agents.read', answer: Agent },
  'POST agents/:name/halt': {
    summary: "Halt an agent in the caller's name",
    notes:
      "Scopes add up. It does not wait for the replicas. Read the agent until the halt's proof is no longer `pending`.",
    right: 'agents.halt',
    body: HaltRequest,
    answer: Agent.extend({ holder: text }),
  },
  'POST agents/:name/resume': {
    summary: "Release one holder's halt",
    notes: 'With `scope` or `tools`, it releases only that, and the rest of the halt stays.',
    right: 'agents.halt',
    body: ResumeRequest,
    answer: Agent.extend({ released: z.boolean() }),
  },
  'POST agents/:name/replicas/:replica/gone': {
    summary: 'State that a replica no longer runs',
    notes: "It is shown as the caller's word, and is void if the replica is heard again.",
    right: 'agents.halt',
    body: GoneRequest,
    answer: Agent,
  },
};
