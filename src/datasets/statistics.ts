const Z_95 = 1.959963984540054;

export interface Interval {
  low: number;
  high: number;
}

/** The 95% Wilson score interval of a share. Unlike the normal one, it stays honest at 0 of n and n of n. */
export function wilson(successes: number, trials: number): Interval {
  if (trials === 0) return { low: 0, high: 1 };
  const weight = trials + Z_95 ** 2;
  const centre = (successes + Z_95 ** 2 / 2) / weight;
  const margin = (Z_95 / weight) * Math.sqrt((successes * (trials - successes)) / trials + Z_95 ** 2 / 4);
  return { low: successes === 0 ? 0 : centre - margin, high: successes === trials ? 1 : centre + margin };
}

/** Cohen's kappa of two raters. It is null where both gave one and the same label throughout: chance explains all. */
export function cohensKappa(pairs: readonly (readonly [string, string])[]): number | null {
  const first = tally(pairs.map(([label]) => label));
  const second = tally(pairs.map(([, label]) => label));
  const agreed = pairs.filter(([a, b]) => a === b).length;
  const byChance = [...first].reduce((sum, [label, times]) => sum + times * (second.get(label) ?? 0), 0);
  const all = pairs.length ** 2;
  return byChance === all ? null : (agreed * pairs.length - byChance) / (all - byChance);
}

export function tally(labels: readonly string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const label of labels) counts.set(label, (counts.get(label) ?? 0) + 1);
  return counts;
}
