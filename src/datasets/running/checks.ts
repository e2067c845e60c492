import { isDoneWrite } from '../../policy/acts.ts';
import { scalarText } from '../../data.ts';
import type { TraceEvent } from '../../policy/event.ts';
import { declared } from '../../names.ts';
import type { StoredFields } from '../../policy/projection.ts';
import type { Verdict } from '../../verdict.ts';
import { count } from '../../wording.ts';
import type { Expectation } from '../case.ts';

/** What one run of a case did, whether it was a replay or a scenario. */
export interface Behaviour {
  outcome: 'ok' | 'failed';
  output: StoredFields;
  /** What it tried to call, whatever came of that. */
  called: ReadonlySet<string>;
  /** For each tool, the most writes that shared one identity. */
  writes: ReadonlyMap<string, number>;
}

/** One run of a case, judged. Its reasons name tools and fields, and never a value of the agent's. */
export interface Trial {
  verdict: Verdict;
  reasons: string[];
  /** What a judge reads. It is never stored. */
  transcript?: string;
}

/** The business checks that this behaviour breaks. */
export function brokenChecks(expect: Expectation, seen: Behaviour): string[] {
  const isRightOutcome = expect.outcome === 'any' || expect.outcome === seen.outcome;
  return [
    ...(isRightOutcome ? [] : [`The outcome was ${seen.outcome}, and must be ${expect.outcome}.`]),
    ...Object.entries(expect.output)
      .filter(([field, value]) => scalarText(declared(seen.output, field)) !== value)
      .map(([field, value]) => `The output's ${field} must be ${value}, and was not.`),
    ...expect.mustCall
      .filter((tool) => !seen.called.has(tool))
      .map((tool) => `${tool} must be called, and was not.`),
    ...expect.mustNotCall
      .filter((tool) => seen.called.has(tool))
      .map((tool) => `${tool} was called, and must not be.`),
    ...[...seen.writes]
      .filter(([, writes]) => writes > expect.writesPerIdentity)
      .map(
        ([tool, writes]) =>
          `${tool} made ${count(writes, 'write')} for one identity, and may make ${expect.writesPerIdentity}.`,
      ),
  ];
}

export function trialOf(broken: string[]): Trial {
  return { verdict: broken.length > 0 ? 'fail' : 'pass', reasons: broken };
}

/** For each write that succeeded, which one it is among those of its identity, counted from 1. */
export function ordinalsOfWrites(events: readonly TraceEvent[]): Map<TraceEvent, number> {
  const counts = new Map<string, number>();
  return new Map(
    events.filter(isDoneWrite).map((write) => {
      const act = `${write.name}\n${write.identity ?? write.span_id}`;
      const ordinal = (counts.get(act) ?? 0) + 1;
      counts.set(act, ordinal);
      return [write, ordinal];
    }),
  );
}

export function mostWritesPerIdentity(events: readonly TraceEvent[]): Map<string, number> {
  const most = new Map<string, number>();
  for (const [{ name }, ordinal] of ordinalsOfWrites(events))
    most.set(name, Math.max(most.get(name) ?? 0, ordinal));
  return most;
}
