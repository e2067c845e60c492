import type { Config } from '../config/config.ts';
import { notOneOf } from '../config/problems.ts';
import { InputError } from '../errors.ts';
import { jsonOrText, scalarText } from '../data.ts';
import { digest } from '../digest.ts';
import type { TraceEvent } from '../policy/event.ts';
import type { Keyring } from '../policy/keyring.ts';
import { declared } from '../names.ts';
import { highestSensitivity, type Sensitivity } from '../policy/policy.ts';
import { project } from '../policy/projection.ts';
import type { ValueType } from '../policy/value-types.ts';
import {
  type Amendment,
  type Case,
  type CaseEvidence,
  type Expectation,
  type ScenarioRun,
  agentOrScenarioOf,
} from './case.ts';
import { mostWritesPerIdentity } from './running/checks.ts';

/** What a case expects until someone says more. Under faults, giving up honestly is right, so any outcome will do. */
export function defaultExpectation(kind: Case['run']['kind']): Expectation {
  const outcome = kind === 'replay' ? 'ok' : 'any';
  return { outcome, output: {}, mustCall: [], mustNotCall: [], writesPerIdentity: 1 };
}

/** A case from a trace. A trace gives one case in each slice, so a complaint can still be drawn at random. */
export function draftFromTrace(
  { config, keyring }: { config: Config; keyring: Keyring },
  recording: TraceEvent[],
  amendment: Amendment,
  evidence: CaseEvidence = {},
): Case {
  const { slice = 'complaint' } = amendment;
  const trace = recording[0]?.trace_id;
  const draft: Case = {
    version: 1,
    // Keyed, because the id goes to git and must not lead back to the trace.
    id: idOf(keyring.pseudonym(JSON.stringify([trace, slice]))),
    slice,
    failureClass: failureClassOf(recording),
    sensitivity: sensitivityOf(recording),
    evidence: { ...evidence, trace },
    expect: defaultExpectation('replay'),
    run: { kind: 'replay', recording },
  };
  return amended(config, draft, amendment);
}

export function draftFromSchedule(
  config: Config,
  run: ScenarioRun,
  amendment: Amendment,
  evidence: CaseEvidence,
): Case {
  const { slice = 'attack' } = amendment;
  const draft: Case = {
    version: 1,
    id: idOf([run, slice]),
    slice,
    failureClass: evidence.invariant ?? 'unclassified',
    sensitivity: 'internal',
    evidence,
    expect: defaultExpectation('scenario'),
    run,
  };
  return amended(config, draft, amendment);
}

/** The case with a person's changes, unless they ask for something that no run could check. */
export function amended(config: Config, before: Case, amendment: Amendment): Case {
  const after: Case = {
    ...before,
    slice: amendment.slice ?? before.slice,
    failureClass: amendment.failureClass ?? before.failureClass,
    sensitivity: amendment.sensitivity ?? before.sensitivity,
    expect: { ...before.expect, ...amendment.expect },
  };
  const [complaint] = complaintsAbout(config, after);
  if (complaint) throw new InputError(complaint);
  return after;
}

function* complaintsAbout({ agents, tools, datasets }: Config, one: Case): Generator<string> {
  const { run, expect, sensitivity } = one;
  for (const tool of expect.mustCall) {
    if (expect.mustNotCall.includes(tool)) yield `The case both demands and forbids ${tool}. Drop one.`;
  }
  if (expect.judge !== undefined && !declared(datasets.judges, expect.judge))
    yield `The case ${notOneOf('judge', expect.judge, Object.keys(datasets.judges))}`;
  if (one.evidence.draw && one.slice !== 'random')
    yield 'A case that was drawn at random stays in the random slice. Add its trace again for another slice.';

  if (run.kind === 'scenario') {
    if (Object.keys(expect.output).length > 0 || expect.judge !== undefined || expect.writesPerIdentity !== 1)
      yield "A scenario case takes an outcome and routes to call or not. Its writes are held to the scenario's `expect`.";
    for (const route of [...expect.mustCall, ...expect.mustNotCall]) {
      if (!/^\S+ [A-Z]+ \S+$/.test(route))
        yield 'A scenario case names routes, as in "payments POST /refunds".';
    }
    return;
  }
  for (const tool of [...expect.mustCall, ...expect.mustNotCall]) {
    if (!declared(tools, tool)) yield `The case ${notOneOf('tool', tool, Object.keys(tools))}`;
  }
  const output = declared(agents, agentOrScenarioOf(one))?.output ?? {};
  for (const [field, text] of Object.entries(expect.output)) {
    const type = declared(output, field);
    if (!type) yield `The case ${notOneOf('output field', field, Object.keys(output))}`;
    else if (!isKeptAsItIs(type))
      yield `The output field ${field} is not stored as one plain value, so a case cannot expect one.`;
    else if (!canBeStored(type, text))
      yield `The output field ${field} is ${valuesOf(type)}, so no run could give the value that the case expects.`;
  }
  const least = sensitivityOf(run.recording);
  if (highestSensitivity([least, sensitivity]) !== sensitivity)
    yield `The trace is ${least}, so its case cannot be ${sensitivity}.`;
}

function isKeptAsItIs(type: string | object): boolean {
  const kinds = typeof type === 'string' ? [type] : Object.keys(type);
  return kinds.some((kind) => ['bool', 'date', 'int', 'number', 'enum', 'pattern'].includes(kind));
}

/** Whether some value of this plain type is stored as exactly this text. */
function canBeStored(type: ValueType, text: string): boolean {
  const noKeys = { pseudonym: () => undefined, reference: () => undefined };
  return [text, jsonOrText(text)].some(
    (value) => scalarText(project({ value: type }, { value }, noKeys).values.value) === text,
  );
}

function valuesOf(type: ValueType): string {
  if (typeof type === 'string') return type === 'bool' ? 'true or false' : 'an ISO 8601 date';
  if ('enum' in type) return `one of ${type.enum.join(', ')}`;
  if ('int' in type) return `a whole number from ${type.int.join(' to ')}`;
  if ('number' in type) return `a number from ${type.number.join(' to ')}, with no spare zeros`;
  return 'text that fits its pattern';
}

function failureClassOf(recording: readonly TraceEvent[]): string {
  if ([...mostWritesPerIdentity(recording).values()].some((writes) => writes > 1)) return 'repeated-write';
  return recording.some(({ kind, code }) => kind === 'run' && code !== 'ok') ? 'failed-run' : 'unclassified';
}

function sensitivityOf(recording: readonly TraceEvent[]): Sensitivity {
  return highestSensitivity(recording.map(({ sensitivity }) => sensitivity));
}

export function idOf(source: unknown): string {
  return `case-${digest(source).slice(0, 12)}`;
}
