import { setTimeout as sleep } from 'node:timers/promises';
import { InputError } from '../../errors.ts';
import type { AgentStatus } from '../../halts/status.ts';
import { describeScope } from '../../policy/describe-scope.ts';
import { covers, type HaltScope } from '../../policy/halt.ts';
import { judge } from '../../proof.ts';
import { inert } from '../../wording.ts';
import { requireServer } from '../api.ts';
import { EXIT, type JsonFlag, mark, print } from '../output.ts';
import { describeHalt } from './status.ts';

const POLL_MS = 50;
/** Longer than the longest lease. */
const PATIENCE_MS = 65_000;

interface ScopeFlags extends JsonFlag {
  scope?: 'writes' | 'all';
  tools?: string;
}

export async function halt(agent: string, flags: ScopeFlags): Promise<void> {
  const scope = scopeOf(flags) ?? 'writes';
  const api = requireServer();
  const placed = await api('POST agents/:name/halt', { params: { name: agent }, body: { scope } });
  const mine = ({ halts }: AgentStatus): AgentStatus['halts'] =>
    halts.filter(({ holder }) => holder === placed.holder);
  const asked = (status: AgentStatus): AgentStatus['halts'][number] | undefined =>
    mine(status).find((one) => covers(one.scope, scope));

  let status: AgentStatus = placed;
  const deadline = performance.now() + PATIENCE_MS;
  while (asked(status)?.proof.status === 'pending' && performance.now() < deadline) {
    await sleep(POLL_MS);
    status = await api('GET agents/:name', { params: { name: agent } });
  }
  const held = asked(status);
  const { word, verdict } = judge('effect', held?.proof ?? { status: 'refuted', detail: '' });
  print(flags, { state: word, ...status }, () => [
    ...(held ? describeHalt(agent, held) : [`${mark(verdict)} The halt was released before it was proved.`]),
    ...mine(status)
      .filter((one) => one !== held)
      .map((one) => `  Your halt of ${inert(describeScope(one.scope))} stays in place too.`),
  ]);
  process.exitCode = EXIT[verdict];
}

export async function resume(agent: string, flags: ScopeFlags & { holder?: string }): Promise<void> {
  const { holder } = flags;
  const scope = scopeOf(flags);
  const status = await requireServer()('POST agents/:name/resume', {
    params: { name: agent },
    body: { holder, scope },
  });
  const left = inert(status.halts.map((one) => `${one.holder} (${describeScope(one.scope)})`).join(', '));
  if (!status.released && left) {
    const what = scope ? `${inert(describeScope(scope))} of ${agent}` : agent;
    const next = scope ? 'Release a halt as it was placed.' : 'Name one with --holder.';
    throw new InputError(
      `${holder ? `${holder} holds` : 'You hold'} no halt of ${what}. It is halted by ${left}. ${next}`,
    );
  }
  print(flags, status, () => {
    if (left) return `${mark('inconclusive')} Released. ${agent} is still halted by ${left}.`;
    return `${mark('pass')} ${agent} ${status.released ? 'is no longer halted' : 'was not halted'}.`;
  });
}

function scopeOf({ scope, tools }: ScopeFlags): HaltScope | undefined {
  return tools?.split(',').flatMap((tool) => tool.trim() || []) ?? scope;
}
