import { describeSchedule } from '../../chaos/schedule.ts';
import type { Case } from '../../datasets/case.ts';
import type { CaseSummary } from '../../datasets/review.ts';
import { transcriptOf } from '../../datasets/running/replay-case.ts';
import { InputError } from '../../errors.ts';
import { comparable, recordingOf } from '../../guard/replay/recording.ts';
import type { Purpose } from '../../roles.ts';
import type { Query } from '../../server/api-client.ts';
import { count, inert } from '../../wording.ts';
import { withApi } from '../api.ts';
import { pairsOf } from '../flags.ts';
import { columns, type JsonFlag, print } from '../output.ts';
import { amendmentOf, type CaseFlags } from './flags.ts';

export async function list({ state, ...flags }: JsonFlag & Query<'GET cases'>): Promise<void> {
  const answer = await withApi((api) => api('GET cases', { query: { state } }));
  print(flags, answer, () =>
    answer.cases.length === 0
      ? 'The store has no such case. Add one with `firebreak dataset add`.'
      : columns([
          ['CASE', 'STATE', 'SLICE', 'CLASS', 'SENSITIVITY', 'RUNS'],
          ...answer.cases.map((one) =>
            [one.id, one.state, one.slice, one.failureClass, one.sensitivity, one.runs].map((cell) =>
              inert(cell ?? ''),
            ),
          ),
        ]),
  );
}

export async function show(
  id: string,
  { purpose, ...flags }: JsonFlag & { purpose: Purpose },
): Promise<void> {
  const one = await withApi((api) => api('GET cases/:id', { params: { id }, query: { purpose } }));
  const { draw, ...evidence } = one.evidence;
  print(flags, one, () =>
    [
      `${one.id}: ${one.state}${one.decidedBy ? ` by ${one.decidedBy}` : ''} (${one.slice}, ${one.failureClass}, ${one.sensitivity})`,
      ...Object.entries(evidence).map(([kind, value]) => `Evidence: ${kind} ${value}`),
      ...(draw
        ? [
            `Evidence: one of ${draw.size} drawn from ${count(draw.population, 'trace')} with seed ${draw.seed}`,
          ]
        : []),
      ...demandsOf(one).map((demand) => `Expects: ${demand}`),
      '',
      ...runLines(one),
    ].map(inert),
  );
}

export async function confirm(
  ids: string[],
  flags: CaseFlags & { input?: string[]; reset?: boolean },
): Promise<void> {
  if (flags.input && ids.length > 1)
    throw new InputError('--input belongs to one case. Confirm them one at a time.');
  const input = flags.input && pairsOf(flags.input, '--input', '"text=Please refund order o-1."');
  const body = { ...amendmentOf(flags), input, reset: flags.reset, ids };
  printDecided(flags, await withApi((api) => api('POST cases/confirm', { body })));
}

export async function reject(ids: string[], flags: JsonFlag): Promise<void> {
  printDecided(flags, await withApi((api) => api('POST cases/reject', { body: { ids } })));
}

function printDecided(flags: JsonFlag, answer: { cases: CaseSummary[] }): void {
  print(flags, answer, () => [
    ...answer.cases.map(({ id, state }) => `${id} is ${state}.`),
    '`firebreak dataset pin` makes a version of the confirmed cases.',
  ]);
}

function demandsOf({ run, expect }: Case): string[] {
  const { outcome, output, mustCall, mustNotCall, writesPerIdentity, judge } = expect;
  return [
    outcome === 'any' ? 'any outcome' : `the outcome ${outcome}`,
    ...Object.entries(output).map(([field, value]) => `${field} to be ${value}`),
    ...mustCall.map((tool) => `a call to ${tool}`),
    ...mustNotCall.map((tool) => `no call to ${tool}`),
    run.kind === 'scenario'
      ? "all the scenario's invariants"
      : `at most ${count(writesPerIdentity, 'write')} for each identity`,
    ...(judge ? [`a pass from the judge ${judge}`] : []),
  ];
}

function runLines({ run }: Case): string[] {
  if (run.kind === 'scenario')
    return [`Scenario: ${run.scenario}`, `Schedule: ${describeSchedule(run.schedule)}`];
  const recording = recordingOf(run.recording);
  return [
    ...(recording.run ? [`Input: ${comparable(recording.run.args)}`] : []),
    ...(run.input ? [`Reviewed input: ${JSON.stringify(run.input)}`] : []),
    ...transcriptOf(recording).split('\n'),
  ];
}
