import { describeSchedule } from '../../chaos/schedule.ts';
import type { Summary } from '../../datasets/nightly/summary.ts';
import { MARKS, type Verdict } from '../../verdict.ts';
import { count, figure, formatDuration, inert, shellWord } from '../../wording.ts';
import { columns } from '../output.ts';

export function describeNight(summary: Summary, mark: (verdict: Verdict) => string): string[] {
  const { verdict, shards, scenarios, suites, findings, failures, problems } = summary;
  return [
    `${mark(verdict)} The night's verdict is ${verdict}${verdict === 'pass' && !summary.complete ? ' so far' : ''}: ${count(summary.schedules, 'schedule')}, ${count(findings.length + failures.length, 'finding')}.`,
    ...shards.map(
      (shard) =>
        `  Shard ${shard.index}/${shard.count} had seed ${shard.seed}, and took ${formatDuration(shard.durationMs)}.`,
    ),
    ...(summary.isCanaryCaught ? ['  The canary was caught.'] : []),
    ...(suites.rounds > 0
      ? [`  The suites ran ${count(suites.tests, 'test')} in ${count(suites.rounds, 'round')}.`]
      : []),
    '',
    ...columns([
      ['SCENARIO', 'SCHEDULES', 'EARLIER NIGHTS', 'STOOD FOR', 'LEFT OUT', 'THE REST TAKES', 'EXHAUSTIVE TO'],
      ...scenarios.map(({ name, schedules, resumed, standsFor, leftOut, restMs, exhaustiveTo }) => {
        const stoodFor = Math.max(0, standsFor - schedules - resumed);
        return [
          name,
          ...[schedules, resumed, stoodFor, leftOut - stoodFor].map(figure),
          leftOut > 0 ? formatDuration(restMs) : '-',
          exhaustiveTo > 0 ? count(exhaustiveTo, 'fault') : '-',
        ];
      }),
    ]),
    ...findings.flatMap(({ name, invariant, schedule, advice, shards: foundBy, file = '' }) => [
      '',
      `${mark('fail')} ${name}: ${invariant}${shards.length > 1 ? ` (${foundBy.length} of ${shards.length} shards)` : ''}`,
      ...[describeSchedule(schedule), advice, `Make it a case: firebreak dataset add ${shellWord(file)}`].map(
        (line) => `  ${inert(line)}`,
      ),
    ]),
    ...failures.flatMap(({ file, test, project, runs, seeds }) => [
      '',
      `${mark('fail')} ${inert(`${file}: ${test}`)} (${count(seeds.length, 'round')})`,
      inert(
        `  Run it again: FIREBREAK_SEED=${seeds[0]} FIREBREAK_RUNS=${runs} npx vitest run --project ${shellWord(project)} ${shellWord(file)}`,
      ),
    ]),
    ...problems.flatMap((problem) => ['', `${mark('inconclusive')} ${inert(problem)}`]),
  ];
}

/** Indented as one code block, in which nothing that a test or an agent named can become markup. */
export function nightAsMarkdown(summary: Summary): string {
  const lines = describeNight(summary, (verdict) => MARKS[verdict]);
  return `# Firebreak nightly: ${summary.verdict}\n\n${lines.map((line) => line && `    ${line}`).join('\n')}\n`;
}
