import { shownPath } from '../../config/files.ts';
import { MARKS, type Verdict } from '../../verdict.ts';
import { ownCommand } from '../../pods/programs.ts';
import { count, formatDuration, inert, shellWord } from '../../wording.ts';
import { INVARIANTS } from '../invariants/index.ts';
import type { Isolation } from '../runners/runner.ts';
import { describeSchedule } from '../schedule.ts';
import type { Exploration, Violation } from '../search/exploration.ts';
import type { StoryLine } from '../story.ts';

const MAX_STORY_LINES = 20;

const ISOLATION: Record<Isolation, string> = {
  network: 'no network',
  sockets: 'sockets blocked',
  environment: 'a bare environment only, so the network was open',
};

/** A search's result, for a person. */
export function describeExploration(
  result: Exploration,
  mark = (verdict: Verdict): string => MARKS[verdict],
): string[] {
  const heading = (what: string): string =>
    `${mark(result.verdict)} ${result.name}: ${what} (${count(result.runs, 'run')}, ${formatDuration(result.durationMs)})`;
  const stale = result.stale.map((schedule) => `  A saved schedule is stale: ${describeSchedule(schedule)}.`);
  const isolation = `  Isolation: ${ISOLATION[result.isolation]}.`;
  switch (result.verdict) {
    case 'fail':
      return [
        ...result.violations.flatMap((violation) => [
          heading(violation.invariant),
          '',
          ...describeViolation(violation),
          '',
        ]),
        ...stale,
        isolation,
      ];
    case 'inconclusive':
      return [heading('inconclusive'), `  ${result.reason}`, ...stale, isolation];
    case 'pass':
      return [
        heading(result.complete ? 'pass' : 'pass, as far as the budget went'),
        ...coverageOf(result).map((line) => `  ${line}`),
        ...stale,
        isolation,
      ];
  }
}

export function describeViolation({ story, schedule, advice, file }: Violation): string[] {
  const again = file
    ? `Run it again: ${ownCommand()} explore --schedule ${shellWord(shownPath(file))}`
    : `Schedule: ${JSON.stringify(schedule)}`;
  const clean = schedule.length === 0 ? ['This happens with no fault injected.'] : [];
  const told = story.length > 0 ? [...tell(story), ''] : [];
  return [...told, ...clean, advice, again].map((line) => line && `  ${line}`);
}

/** What a pass does and does not vouch for. */
export function coverageOf({
  sites,
  faults,
  schedules,
  exhaustiveTo,
  leftOut,
  held,
  invariants,
  shard,
}: Exploration): string[] {
  const depth = exhaustiveTo > 0 ? `, with every one of up to ${count(exhaustiveTo, 'fault')}` : '';
  const share = shard ? ` in shard ${shard.index}/${shard.count}` : '';
  const unchecked = INVARIANTS.map(({ name }) => name).filter((name) => !invariants.includes(name));
  const left = [
    leftOut.exhaustive > 0 && `${count(leftOut.exhaustive, 'schedule')} of ${exhaustiveTo + 1} faults`,
    leftOut.random > 0 && count(leftOut.random, 'random schedule'),
  ].filter(Boolean);
  return [
    `Covered ${count(sites, 'site')}, ${count(faults.length, 'kind')} of fault and ${count(schedules, 'schedule')}${depth}${share}.`,
    ...(left.length > 0
      ? [`The budget left out ${left.join(' and ')}. Raise --budget, or split the search with --shard.`]
      : []),
    `Checked ${invariants.join(', ')}.`,
    ...(unchecked.length > 0 ? [`The scenario gives nothing to check for ${unchecked.join(', ')}.`] : []),
    timeoutsLine(held),
  ];
}

function timeoutsLine({ left, closed }: Exploration['held']): string {
  if (left + closed === 0) return "The agent's own timeouts were not tested: no call was held.";
  if (closed === 0) return "The agent's own timeouts were tested: it gave up on every held call.";
  const how = left === 0 ? 'not tested' : 'partly tested';
  return `The agent's own timeouts were ${how}: Firebreak closed ${closed} of ${count(left + closed, 'held call')} first. \`holdFor: client\` waits for them.`;
}

function tell(story: readonly StoryLine[]): string[] {
  const hasSeveralPods = new Set(story.map(({ pod }) => pod)).size > 1;
  const rows = story
    .slice(0, MAX_STORY_LINES)
    .map(({ pod, call, identity, outcome, fault }, index) => [
      String(index + 1),
      ...(hasSeveralPods ? [pod] : []),
      call,
      inert(identity),
      outcome,
      fault ? `← ${fault}` : '',
    ]);
  const widthOf = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const lines = rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widthOf(column)))
      .join('  ')
      .trimEnd(),
  );
  return story.length > rows.length ? [...lines, `… and ${story.length - rows.length} more`] : lines;
}
