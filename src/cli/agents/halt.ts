import { setTimeout as sleep } from 'node:timers/promises';
import { loadProject } from '../../config/project.ts';
import { InputError, safeMessage } from '../../errors.ts';
import type { AgentStatus } from '../../halts/status.ts';
import { suggest } from '../../policy/names.ts';
import { route } from '../../server/client.ts';
import { requireServer } from '../door.ts';
import { EXIT, type JsonFlag, mark, print, tell } from '../output.ts';
import { describeHalt } from './status.ts';

const POLL_MS = 50;
/** Longer than the longest lease. */
const PATIENCE_MS = 65_000;

export async function halt(
  agent: string,
  flags: JsonFlag & { scope: string; tools?: string },
): Promise<void> {
  const tools = flags.tools?.split(',').flatMap((tool) => tool.trim() || []);
  const api = requireServer();
  const placed = await api.post<AgentStatus & { holder: string }>(route`agents/${agent}/halt`, {
    scope: tools ?? flags.scope,
  });
  if (tools) warnOfUndeclared(tools);

  const mine = (status: AgentStatus): AgentStatus['halts'] =>
    status.halts.filter(({ holder }) => holder === placed.holder);
  let status: AgentStatus = placed;
  for (
    const began = Date.now();
    mine(status)[0]?.proof.status === 'pending' && Date.now() - began < PATIENCE_MS;
  ) {
    await sleep(POLL_MS);
    status = await api.get<AgentStatus>(route`agents/${agent}`);
  }
  const isVerified = mine(status)[0]?.proof.status === 'holds';
  print(flags, { state: isVerified ? 'verified' : 'unverified', ...status }, () =>
    mine(status).flatMap((one) => describeHalt(agent, one)),
  );
  process.exitCode = isVerified ? EXIT.pass : EXIT.inconclusive;
}

/** The halt is in place by now, so a config that cannot be read is only a warning too. */
function warnOfUndeclared(tools: readonly string[]): void {
  try {
    const known = Object.keys(loadProject().config.tools);
    for (const tool of tools.filter((name) => known.length > 0 && !known.includes(name))) {
      tell(
        `firebreak.yaml declares no tool "${tool}", so this halt may stop nothing. ${suggest(tool, known)}`,
      );
    }
  } catch (error) {
    tell(`The tools' names were not checked. ${safeMessage(error)}`);
  }
}

export async function resume(
  agent: string,
  { holder, ...flags }: JsonFlag & { holder?: string },
): Promise<void> {
  const status = await requireServer().post<AgentStatus & { released: boolean }>(
    route`agents/${agent}/resume`,
    { holder },
  );
  const holders = status.halts.map((one) => one.holder).join(', ');
  if (!status.released && holders) {
    throw new InputError(
      `${holder ? `${holder} holds` : 'You hold'} no halt of ${agent}. It is halted by ${holders}. Name one with --holder.`,
    );
  }
  print(flags, status, () => {
    if (holders) return `${mark('inconclusive')} Released. ${agent} is still halted by ${holders}.`;
    return `${mark('pass')} ${agent} ${status.released ? 'is no longer halted' : 'was not halted'}.`;
  });
}
