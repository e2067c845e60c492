import { notOneOf, type Problem, problem } from '../config/problems.ts';
import { fill, referencesIn } from '../template.ts';
import { mapText, scalarText, valueAt } from '../data.ts';

/** Finds each `$(a.b)` in some data that neither is one of `known` nor reaches into one. */
export function checkReferences(data: unknown, at: PropertyKey[], known: readonly string[]): Problem[] {
  const problems: Problem[] = [];
  mapText(data, (text, path) => {
    for (const reference of referencesIn(text)) {
      if (known.some((name) => `${reference}.`.startsWith(`${name}.`))) continue;
      problems.push(problem([...at, ...path], notOneOf('reference', reference, known)));
    }
  });
  return problems;
}

/** Data with each reference replaced by the value at that path. A value that is not text is written as JSON. */
export function withValue(data: unknown, values: object): unknown {
  const textOf = (reference: string): string => {
    const value = valueAt(values, reference);
    return scalarText(value) ?? JSON.stringify(value) ?? '';
  };
  return mapText(data, (text) => fill(text, textOf));
}

export function withValues(fields: Record<string, unknown>, values: object): Record<string, unknown> {
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, withValue(value, values)]));
}
