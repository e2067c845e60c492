import type { AgentStatus } from '../../halts/status.ts';
import { describeScope } from '../../policy/halt-words.ts';
import { count, inert } from '../../wording.ts';
import { withApi } from '../door.ts';
import { columns, type JsonFlag, mark, paint, print } from '../output.ts';

const MAX_REPLICAS_SHOWN = 20;

export async function status(flags: JsonFlag): Promise<void> {
  const answer = await withApi((api) => api.get<{ agents: AgentStatus[] }>('agents'));
  print(flags, answer, () =>
    answer.agents.length === 0
      ? 'There is no agent yet. Declare one in firebreak.yaml, or start one with a guard.'
      : answer.agents.flatMap(describeAgent),
  );
}

export function describeHalt(
  agent: string,
  { holder, scope, proof }: AgentStatus['halts'][number],
): string[] {
  const isVerified = proof.status === 'holds';
  return [
    `${mark(isVerified ? 'pass' : 'inconclusive')} ${holder} halts ${inert(describeScope(scope))} of ${agent}: ${isVerified ? 'verified' : 'unverified'}`,
    `  ${proof.detail}`,
  ];
}

function describeAgent({ name, expectedReplicas, halts, replicas }: AgentStatus): string[] {
  const live = replicas.filter(({ isLive }) => isLive);
  const rows = live
    .slice(0, MAX_REPLICAS_SHOWN)
    .map((replica) => [
      replica.name,
      replica.mode,
      replica.promptVersion ? `prompt ${replica.promptVersion}` : '',
      replica.release ? `release ${replica.release}` : '',
    ]);
  return [
    `${paint('bold', name)}: ${halts.length > 0 ? 'halted' : 'not halted'}, ${live.length} of ${count(expectedReplicas, 'replica')} live`,
    ...columns(rows, '  '),
    ...halts.flatMap((one) => describeHalt(name, one)).map((line) => `  ${line}`),
  ];
}
