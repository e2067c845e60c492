import type { AccessCheck } from './access.ts';
import type { Verdict } from '../../verdict.ts';
import { inert } from '../../wording.ts';
import { columns, mark } from '../output.ts';

const VERDICTS = { ok: 'pass', refused: 'fail', unreachable: 'inconclusive' } as const;

export function accessLines(connectors: readonly AccessCheck[]): string[] {
  if (connectors.length === 0) return ['firebreak.yaml declares no connector to test.'];
  const rows = connectors.map(({ name, type, state, detail }) => [
    `${state === 'untested' ? '-' : mark(VERDICTS[state])} ${name}`,
    type,
    inert(state === 'untested' ? `Not tested. ${detail}` : detail),
  ]);
  const warnings = connectors.flatMap((connector) => connector.warnings);
  return [
    '',
    ...columns(rows),
    ...warnings.map((warning) => `${mark('inconclusive')} In the cluster: ${inert(warning)}`),
  ];
}

export function verdictOf(connectors: readonly AccessCheck[]): Verdict {
  const worst = (['refused', 'unreachable'] as const).find((state) =>
    connectors.some((one) => one.state === state),
  );
  return VERDICTS[worst ?? 'ok'];
}
