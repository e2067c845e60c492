import type { AgentStatus } from '../../halts/status.ts';
import { describeScope } from '../../policy/describe-scope.ts';
import { judge } from '../../proof.ts';
import { count, inert, someOf } from '../../wording.ts';
import { withApi } from '../api.ts';
import { columns, type JsonFlag, mark, paint, print } from '../output.ts';

const MAX_REPLICAS_SHOWN = 20;

export async function status(flags: JsonFlag): Promise<void> {
  const answer = await withApi((api) => api('GET agents'));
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
  const { word, verdict } = judge('effect', proof);
  return [
    `${mark(verdict)} ${holder} halts ${inert(describeScope(scope))} of ${agent}: ${word}`,
    `  ${proof.detail}`,
  ];
}

function describeAgent({
  name,
  expectedReplicas,
  halts,
  replicas,
  silent,
  unsettledClaims,
}: AgentStatus): string[] {
  const live = replicas.filter(({ isLive }) => isLive);
  const foreign = live.filter(({ hasForeignKey }) => hasForeignKey).map((replica) => replica.name);
  const unnamed = live.reduce((sum, { unnamedCalls }) => sum + unnamedCalls, 0);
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
    ...(silent.length > 0
      ? [`  Silent, and not known to be gone: ${someOf(silent, MAX_REPLICAS_SHOWN)}`]
      : []),
    ...(foreign.length > 0
      ? [
          `  ${mark('fail')} Without this server's pseudonym key: ${someOf(foreign, MAX_REPLICAS_SHOWN)}`,
          '    No repeat or subject can be found in those traces. Give the pods and the server the same `pseudonymKeys`.',
        ]
      : []),
    ...(unnamed > 0
      ? [
          `  ${mark('inconclusive')} ${count(unnamed, 'call')} through its gateway named no job, by work id or traceparent.`,
          '    Each is halted and recorded, but as a trace of its own: a write gets no idempotency key, a repeat cannot be told',
          '    from a new job, and the job cannot be replayed. Send the header Firebreak-Work-Id, or `_meta.work_id` over MCP.',
        ]
      : []),
    ...(unsettledClaims > 0
      ? [
          `  ${mark('inconclusive')} ${count(unsettledClaims, 'write')} with an unknown outcome. See \`firebreak claims\`.`,
        ]
      : []),
    ...halts.flatMap((one) => describeHalt(name, one)).map((line) => `  ${line}`),
  ];
}
