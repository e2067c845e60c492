import type { Exploration } from '../search/exploration.ts';
import { coverageOf } from './coverage.ts';
import { describeViolation } from './text.ts';

/** JUnit XML: a suite for each scenario, and a case for each invariant that it checks. */
export function toJUnit(scenarios: readonly Exploration[]): string {
  const suites = element('testsuites', { name: 'firebreak explore' }, scenarios.map(suiteOf));
  return `<?xml version="1.0" encoding="UTF-8"?>\n${suites}\n`;
}

function suiteOf(result: Exploration): string {
  const { name, verdict, invariants, violations, reason = '' } = result;
  function outcomeOf(invariant: string): string[] {
    const violation = violations.find((found) => found.invariant === invariant);
    if (violation) {
      return [
        element(
          'failure',
          { type: invariant, message: violation.advice },
          escape(describeViolation(violation).join('\n')),
        ),
      ];
    }
    if (verdict === 'inconclusive') return [element('error', { type: 'inconclusive', message: reason })];
    // A search ends early once it has a finding, so the other invariants have not passed it.
    return verdict === 'fail'
      ? [element('skipped', { message: 'The search stopped at another finding.' })]
      : [];
  }
  const totals = {
    tests: invariants.length,
    failures: violations.length,
    errors: verdict === 'inconclusive' ? invariants.length : 0,
    skipped: verdict === 'fail' ? invariants.length - violations.length : 0,
  };
  return element('testsuite', { name, ...totals, time: result.durationMs / 1000 }, [
    ...invariants.map((invariant) =>
      element('testcase', { classname: name, name: invariant }, outcomeOf(invariant)),
    ),
    element('system-out', {}, escape(coverageOf(result).join('\n'))),
  ]);
}

function element(
  tag: string,
  attributes: Record<string, string | number>,
  content: string | string[] = [],
): string {
  const head = [
    tag,
    ...Object.entries(attributes).map(([key, value]) => `${key}="${escape(String(value))}"`),
  ].join(' ');
  if (content.length === 0) return `<${head}/>`;
  return `<${head}>${Array.isArray(content) ? `\n${content.join('\n')}\n` : content}</${tag}>`;
}

function escape(text: string): string {
  // XML 1.0 cannot hold control characters or half a surrogate pair, escaped or not.
  return text
    .replaceAll(/[^\P{Cc}\t\n]|[\p{Cs}\uFFFE\uFFFF]/gu, ' ')
    .replaceAll(/[&<>"]/g, (mark) => `&#${mark.codePointAt(0)};`);
}
