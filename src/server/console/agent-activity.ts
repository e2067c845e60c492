import { limitsInUse, type LimitUse } from '../../claims/review.ts';
import { limitsOf } from '../../policy/prevention.ts';
import { countWritesBySlot, firstWritesAfter } from '../../store/done-writes.ts';
import { UNIT_MS } from '../../time.ts';
import type { Stores } from '../context.ts';

const SLOTS = 12;
const SLOT_MS = UNIT_MS.h / SLOTS;

export interface AgentActivity {
  /** The policy's tools, with those first through which this agent has written. */
  tools: { name: string; effect: string; isUsed: boolean }[];
  /** The limits of the tools that it uses, and how much of each is spent. */
  limits: LimitUse[];
  /** Its captured writes that succeeded in the last hour: all of them, and for each five minutes, oldest first. */
  writes: { total: number; slots: number[] };
}

export async function agentActivity(
  { project, store, leases }: Stores,
  agent: string,
): Promise<AgentActivity> {
  const used = (await firstWritesAfter(store, agent, 0)).flatMap(({ tool }) => tool ?? []);
  const declared = Object.entries(project.config.tools);
  const spent = await limitsInUse(leases, project.config, agent);
  const unspent = declared
    .filter(([tool]) => used.includes(tool) && !spent.some((use) => use.tool === tool))
    .flatMap(([tool, policy]) =>
      limitsOf(policy).map(({ calls, sum = null, max = calls ?? 0, per }) => ({
        agent,
        tool,
        sum,
        used: 0,
        max,
        perMs: per,
      })),
    );
  const counts = await countWritesBySlot(store, agent, used, Date.now() - UNIT_MS.h, SLOT_MS);
  const slots = Array.from({ length: SLOTS }, (_, slot) => counts.get(slot) ?? 0);
  return {
    tools: declared
      .map(([name, { effect }]) => ({ name, effect, isUsed: used.includes(name) }))
      .toSorted((a, b) => Number(b.isUsed) - Number(a.isUsed)),
    limits: [...spent, ...unspent],
    writes: { total: slots.reduce((sum, one) => sum + one, 0), slots },
  };
}
