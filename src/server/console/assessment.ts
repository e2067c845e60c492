/** A state of affairs in a word and a sentence. It is `good` only on proof: what was never looked at is not clean. */
export interface Assessment {
  tone: 'good' | 'warn' | 'bad' | 'busy' | 'quiet';
  label: string;
  detail: string;
}

const WORST_FIRST: Assessment['tone'][] = ['bad', 'warn', 'busy', 'quiet', 'good'];

export function assess(tone: Assessment['tone'], label: string, detail = ''): Assessment {
  return { tone, label, detail };
}

/** The worst one's word, with every one's sentence. */
export function worstOf(all: Assessment[]): Assessment | undefined {
  const sorted = all.toSorted((a, b) => WORST_FIRST.indexOf(a.tone) - WORST_FIRST.indexOf(b.tone));
  return sorted[0] && { ...sorted[0], detail: sorted.map(({ detail }) => detail).join(' ') };
}
