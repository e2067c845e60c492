export type Verdict = 'pass' | 'fail' | 'inconclusive';

export const MARKS: Record<Verdict, string> = { pass: '✓', fail: '✗', inconclusive: '?' };

/** A finding outweighs a missing answer, which outweighs a pass. */
export function worstVerdict(verdicts: readonly Verdict[]): Verdict {
  if (verdicts.includes('fail')) return 'fail';
  return verdicts.includes('inconclusive') ? 'inconclusive' : 'pass';
}
