// Every green mark comes from here. It has no imports, so that the console can load it.

export type ProofStatus =
  /** The effect is there, and nothing was left out. */
  | 'holds'
  /** It was applied, and the proof is on its way. */
  | 'pending'
  /** What was looked at is as claimed, and some of the claim was not looked at. */
  | 'partial'
  /** The effect is not there. */
  | 'refuted'
  /** There is nothing to read back. */
  | 'none';

/** What one look at the world found. Its text is shown and kept, so it holds Firebreak's words and never an input. */
export interface Observation {
  status: ProofStatus;
  /** What was seen. */
  detail: string;
  /** One sentence for each part of the claim that was not looked at. */
  uncovered?: readonly string[];
}

/** An observation as it is shown: dated, and never `holds` beside something that it left out. */
export interface Proof extends Observation {
  /** What was seen, followed by what was not. */
  detail: string;
  uncovered: string[];
  at: number;
}

export const NOTHING_TO_READ: Observation = { status: 'none', detail: 'There is nothing to read back.' };

export function prove({ status, detail, uncovered = [] }: Observation, at = Date.now()): Proof {
  return {
    status: status === 'holds' && uncovered.length > 0 ? 'partial' : status,
    detail: [detail, ...uncovered].filter(Boolean).join(' '),
    uncovered: [...uncovered],
    at,
  };
}

/** Several observations as one, which is as weak as the weakest and leaves out all that they do. */
export function allOf(parts: readonly Observation[]): Observation {
  const weakestFirst = ['refuted', 'pending', 'partial', 'none', 'holds'] as const;
  const status = weakestFirst.find((candidate) => parts.some((part) => part.status === candidate));
  if (!status) return NOTHING_TO_READ;
  return {
    status,
    detail: parts.flatMap(({ detail }) => detail || []).join(' '),
    uncovered: parts.flatMap(({ uncovered = [] }) => uncovered),
  };
}

/** What may be claimed: that an `effect`, such as a halt, is in force, or that an `erasure` is done. */
interface Words {
  effect: 'verified' | 'unverified';
  erasure: 'gone' | 'partial' | 'pending';
}

export interface Judgement<Claim extends keyof Words> {
  word: Words[Claim];
  /** It gives the colour and the exit code. */
  verdict: 'pass' | 'fail' | 'inconclusive';
}

const JUDGEMENTS: { [Claim in keyof Words]: Record<'holds' | 'partial' | 'unproven', Judgement<Claim>> } = {
  effect: {
    holds: { word: 'verified', verdict: 'pass' },
    partial: { word: 'unverified', verdict: 'inconclusive' },
    unproven: { word: 'unverified', verdict: 'inconclusive' },
  },
  erasure: {
    holds: { word: 'gone', verdict: 'pass' },
    partial: { word: 'partial', verdict: 'fail' },
    unproven: { word: 'pending', verdict: 'inconclusive' },
  },
};

/** What an observation allows to be said of a claim. */
export function judge<Claim extends keyof Words>(claim: Claim, observation: Observation): Judgement<Claim> {
  const { status } = prove(observation);
  return JUDGEMENTS[claim][status === 'holds' || status === 'partial' ? status : 'unproven'];
}
