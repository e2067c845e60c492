import { describeInjection } from '../../chaos/schedule.ts';
import type { Exploration, Violation } from '../../chaos/search.ts';
import { formatDuration } from '../../config/fields.ts';
import { shownPath } from '../../config/yaml-file.ts';
import { count } from '../../policy/plural.ts';
import { columns, inert, mark } from '../output.ts';

export function describeExploration(result: Exploration): string[] {
  const heading = (what: string): string =>
    `${mark(result.verdict)} ${result.name}: ${what} (${count(result.runs, 'run')}, ${formatDuration(result.durationMs)})`;
  const stale = result.stale.map(
    (schedule) => `  A saved schedule is stale: ${schedule.map(describeInjection).join(', ')}.`,
  );
  switch (result.verdict) {
    case 'fail':
      return [
        ...result.violations.flatMap((violation) => [
          heading(violation.invariant),
          ...describeViolation(violation),
        ]),
        ...stale,
      ];
    case 'inconclusive':
      return [heading('inconclusive'), `  ${result.reason}`, ...stale];
    case 'pass':
      return [
        heading('pass'),
        `  Covered ${count(result.sites, 'site')} with ${result.faults.join(', ') || 'no fault'}. Isolation: ${result.isolation}.`,
        ...stale,
      ];
  }
}

function describeViolation({ story, advice, file }: Violation): string[] {
  const rows = story.map(({ call, identity, outcome, fault }, index) => [
    String(index + 1),
    call,
    inert(identity).slice(0, 60),
    outcome,
    fault ? `← ${fault}` : '',
  ]);
  return [
    '',
    ...columns(rows, '  '),
    '',
    `  ${advice}`,
    ...(file ? [`  Run it again: firebreak explore --schedule ${shownPath(file)}`] : []),
    '',
  ];
}
