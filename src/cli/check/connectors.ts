import type { Project } from '../../config/project.ts';
import type { AccessCheck } from '../../connectors/access.ts';
import { manifestWarnings } from '../../connectors/kubernetes/flag-delivery.ts';
import type { Verdict } from '../../verdict.ts';
import { inert } from '../../wording.ts';
import { columns, mark } from '../output.ts';

const VERDICTS = { ok: 'pass', refused: 'fail', unreachable: 'inconclusive' } as const;

/** What the manifests say of each Kubernetes halt flag. With `--live` the cluster is asked as well. */
export function haltFlagWarnings({ root, config }: Project, { live }: { live?: boolean }): string[] {
  return Object.entries(config.connectors).flatMap(([name, flag]) => {
    if (flag.type !== 'kubernetes-flag') return [];
    if (flag.manifest) return manifestWarnings(flag, flag.manifest, { name, root }).map(inert);
    return live
      ? []
      : `How pods get the halt flag of ${name} was not checked. Give it a \`manifest\`, or add --live.`;
  });
}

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
