import { shownPath } from '../../config/files.ts';
import { MARKS, type Verdict } from '../../verdict.ts';
import { ownCommand } from '../../pods/programs.ts';
import { count, formatDuration, inert, shellWord } from '../../wording.ts';
import { describeBlocked } from '../network/blocked.ts';
import type { Isolation } from '../runners/runner.ts';
import { describeSchedule } from '../schedule.ts';
import type { Exploration, Violation } from '../search/exploration.ts';
import type { StoryLine } from '../story.ts';
import { coverageOf, extentOf, timeLine } from './coverage.ts';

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
  const stale = (result.staleFiles?.map(shownPath) ?? result.stale.map(describeSchedule)).map(
    (which) => `A saved schedule is stale: ${which}`,
  );
  const setting = [
    ...describeBlocked(result.blocked),
    timeLine(result.timing),
    `Isolation: ${ISOLATION[result.isolation]}.`,
  ];
  const indented = (lines: string[]): string[] => [...lines, ...setting].map((line) => `  ${line}`);
  switch (result.verdict) {
    case 'fail':
      return [
        ...result.violations.flatMap((violation) => [
          heading(violation.invariant),
          '',
          ...describeViolation(violation),
          '',
        ]),
        ...indented(stale),
      ];
    case 'inconclusive':
      return [heading('inconclusive'), ...indented([result.reason ?? '', ...stale])];
    case 'pass':
      return [heading(`pass${extentOf(result)}`), ...indented(coverageOf(result))];
  }
}

export function howToRunAgain({ schedule, file }: Violation): string {
  return file
    ? `Run it again: ${ownCommand()} explore --schedule ${shellWord(shownPath(file))}`
    : `Schedule: ${JSON.stringify(schedule)}`;
}

export function describeViolation(violation: Violation): string[] {
  const { story, schedule, advice } = violation;
  const clean = schedule.length === 0 ? ['This happens with no fault injected.'] : [];
  const told = story.length > 0 ? [...tell(story), ''] : [];
  return [...told, ...clean, advice, howToRunAgain(violation)].map((line) => line && `  ${line}`);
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
