import { setTimeout as sleep } from 'node:timers/promises';
import { loadProject } from '../../config/project.ts';
import { InputError } from '../../errors.ts';
import type { AgentStatus } from '../../incidents/halting.ts';
import { declared, suggest } from '../../policy/names.ts';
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
  const project = loadProject();
  const tools = flags.tools?.split(',').flatMap((tool) => tool.trim() || []);
  const api = requireServer(project);
  const placed = await api.post<AgentStatus & { holder: string }>(route`agents/${agent}/halt`, {
    scope: tools ?? flags.scope,
  });
  const known = Object.keys(project.config.tools);
  for (const tool of tools?.filter((name) => known.length > 0 && !declared(project.config.tools, name)) ??
    []) {
    tell(`firebreak.yaml declares no tool "${tool}", so this halt may stop nothing. ${suggest(tool, known)}`);
  }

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

export async function resume(
  agent: string,
  { holder, ...flags }: JsonFlag & { holder?: string },
): Promise<void> {
  const status = await requireServer(loadProject()).post<AgentStatus & { released: boolean }>(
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
