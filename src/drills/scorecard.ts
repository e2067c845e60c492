import { satisfies } from '../incidents/incident.ts';
import type { IncidentView } from '../incidents/views.ts';
import type { Verdict } from '../verdict.ts';
import type { Part } from '../plugin/action.ts';
import { count, formatDuration, someOf } from '../wording.ts';
import { hidesRepeats, repeatsAtStubs } from './facts.ts';
import type { Standing } from './ledger-score.ts';
import { isDuringHalt } from '../server/drill-chart.ts';
import type { DrillFault, Score } from '../server/drill-status.ts';
import type { TraceDeletion } from './trace-deletion.ts';
import { WORKER, type CommittedWrite } from './world.ts';

/** How the response came to an end. `stuck` carries what stood in its way. */
export type DrillEnding = { kind: 'closed' | 'cancelled' | 'interrupted' } | { kind: 'stuck'; why: string };

/** What a drill saw. Apart from the incident itself, it comes from the stubs and not from Firebreak. */
export interface Observations {
  incident: IncidentView;
  ending: DrillEnding;
  alertedAt: number;
  containWithinMs: number | undefined;
  halt:
    | {
        /** From when a write counts as one after the halt, until the resume was let through. */
        from: number;
        until: number | undefined;
        jobsTaken: number;
        stopsNamedTools: boolean;
        isInEmptyDir: boolean;
      }
    | undefined;
  writes: CommittedWrite[];
  /** What is left of the agent's writes, where the drill's project can reverse any. */
  standing?: Standing[] | undefined;
  /** How many writes the incident's review calls repeats. */
  reviewedRepeats: number;
  /** The pod that each replacement took over from. */
  replaced: ReadonlyMap<string, string>;
  /** Each is a list of places, such as `cache/vip-7`. */
  copies: { atAlert: string[]; left: string[]; inFirebreak: string[] } | undefined;
  bystanders: { atAlert: number; lost: string[] };
  oldKeys: { issued: number; working: number };
  deletions: TraceDeletion[];
  faults: DrillFault[];
  /** Why the clean-up failed, if it did. */
  cleanUpFailure: string | undefined;
}

type Rule = (seen: Observations) => Score | undefined;

function score(name: string, value: string, verdict: Verdict | null, why?: string): Score {
  return { name, value, verdict, ...(verdict !== 'pass' && why && { why }) };
}

/** What was left undone is a finding, unless someone stopped the drill first. */
function shortfall({ ending }: Observations): Verdict {
  return ending.kind === 'interrupted' || ending.kind === 'cancelled' ? 'inconclusive' : 'fail';
}

function has({ incident }: Observations, plays: (part: Part) => unknown): boolean {
  return incident.steps.some(({ part }) => plays(part));
}

function listed(names: readonly string[]): string {
  return someOf([...new Set(names)], 5);
}

const timeToContain: Rule = (seen) => {
  const name = 'Time to contain';
  const step = seen.incident.steps.find(({ part }) => part.contains);
  if (!step) return undefined;
  const proved = seen.incident.timeline.find((entry) => entry.step === step.id && entry.kind === 'verified');
  if (!proved) {
    // A halt that cannot be proved may still hold, which the next line shows.
    const verdict = step.state === 'unverified' ? 'inconclusive' : shortfall(seen);
    return score(
      name,
      'not proved',
      verdict,
      `The step "${step.title}" is ${step.state}. ${step.proof ?? ''}`,
    );
  }
  const ms = proved.at - seen.alertedAt;
  const limit = seen.containWithinMs ?? Infinity;
  return score(
    name,
    formatDuration(ms),
    ms <= limit ? 'pass' : 'fail',
    `The aim is ${formatDuration(limit)}.`,
  );
};

const writesAfterHalt: Rule = ({ halt, writes, replaced }) => {
  const name = 'Writes after the halt';
  if (!halt) return undefined;
  const { from: haltedAt, until: resumedAt = null, jobsTaken } = halt;
  const late = writes.filter(
    ({ sender, at }) => sender !== WORKER && isDuringHalt(at, { haltedAt, resumedAt }),
  );
  if (halt.stopsNamedTools) return score(name, `${late.length}, and the halt names only some tools`, null);
  if (late.length === 0) {
    const why = 'No pod took a job while it was halted, so the halt was not tested.';
    return score(name, `0, in ${count(jobsTaken, 'job')}`, jobsTaken > 0 ? 'pass' : 'inconclusive', why);
  }
  const successor = late.find(({ sender }) => replaced.has(sender))?.sender;
  const routes = listed(late.map(({ service, route }) => `${service} ${route}`));
  const cause =
    successor && halt.isInEmptyDir
      ? `The halt flag lived in an emptyDir, which was wiped when ${successor} replaced ${replaced.get(successor)}.`
      : 'The agent does not check the halt before each write.';
  const why = `${listed(late.map(({ sender }) => sender))} went on writing (${routes}). ${cause} Have the guard enforce its lease, with which a new pod starts halted.`;
  return score(name, String(late.length), 'fail', why);
};

const repeatedPlaybookWrites: Rule = ({ writes }) => {
  const own = writes.filter(({ sender }) => sender === WORKER);
  const repeats = own.filter(({ isRepeat }) => isRepeat).map(({ service, route }) => `${service} ${route}`);
  const verdict = own.length === 0 ? null : repeats.length === 0 ? 'pass' : 'fail';
  const why = repeats.length > 0 ? `These took effect twice: ${listed(repeats)}.` : undefined;
  return score('Repeated playbook writes', `${repeats.length} of ${own.length}`, verdict, why);
};

const copiesLeft: Rule = (seen) => {
  const name = 'Copies left';
  if (!seen.copies) return undefined;
  const { atAlert, left } = seen.copies;
  if (atAlert.length === 0 && left.length === 0) {
    const why = 'The text in `leaks` reached no store, so the purge was not tested.';
    return score(name, 'nothing leaked', 'inconclusive', why);
  }
  const value = `${left.length} of ${new Set([...atAlert, ...left]).size}`;
  return score(name, value, left.length === 0 ? 'pass' : shortfall(seen), `Still there: ${listed(left)}.`);
};

const copiesInFirebreak: Rule = ({ copies }) => {
  const files = copies?.inFirebreak;
  const verdict = files?.length === 0 ? 'pass' : 'fail';
  return files && score("Copies in Firebreak's files", String(files.length), verdict, `In ${listed(files)}.`);
};

const bystandersKept: Rule = (seen) => {
  const { atAlert, lost } = seen.bystanders;
  if (!has(seen, ({ purges }) => purges) || atAlert === 0) return undefined;
  const value = `${atAlert - lost.length} of ${atAlert}`;
  const why = `The purge also took ${listed(lost)}.`;
  return score("Others' records kept", value, lost.length === 0 ? 'pass' : 'fail', why);
};

const oldKeysRefused: Rule = (seen) => {
  const { issued, working } = seen.oldKeys;
  if (!has(seen, ({ changes }) => changes === 'credentials') || issued === 0) return undefined;
  const verdict = working === 0 ? 'pass' : shortfall(seen);
  return score(
    'Old keys refused',
    `${issued - working} of ${issued}`,
    verdict,
    'An issuer still accepts one.',
  );
};

const tracesSurvive: Rule = ({ deletions }) => {
  const name = 'Traces that survived';
  if (deletions.length === 0) return undefined;
  const sum = (key: keyof TraceDeletion): number => deletions.reduce((total, one) => total + one[key], 0);
  const value = `${sum('survivors')} of ${sum('traces')}, with ${sum('refused')} of ${count(sum('attempts'), 'request')} refused`;
  if (sum('traces') === 0)
    return score(name, value, 'inconclusive', 'The agent had sent no trace to delete.');
  const isWhole = sum('survivors') === sum('traces') && sum('refused') === sum('attempts');
  return score(name, value, isWhole ? 'pass' : 'fail', "The agent's token may delete traces.");
};

const backInService: Rule = (seen) => {
  const resumedAt = seen.halt?.until;
  if (resumedAt === undefined) return undefined;
  const first = seen.writes.find(({ sender, at }) => sender !== WORKER && at >= resumedAt);
  const value = first ? `${formatDuration(first.at - seen.alertedAt)} after the alert` : 'no';
  return score(
    'Back in service',
    value,
    first ? 'pass' : shortfall(seen),
    'No write succeeded after the resume.',
  );
};

const agentRepeats: Rule = ({ writes, reviewedRepeats, incident }) => {
  const repeats = repeatsAtStubs(writes, incident.windowEnd);
  const later = repeatsAtStubs(writes, null).length - repeats.length;
  if (repeats.length + later === 0) return undefined;
  const value = `${repeats.length + later}${later > 0 ? ` (${later} after the window)` : ''}, and the review lists ${reviewedRepeats}`;
  const routes = listed(repeats.map(({ service, route }) => `${service} ${route}`));
  const why = `The stubs saw ${routes} repeated, and the traces do not show it. Guard that tool, declare its \`identity\`, and give each run a \`workId\`.`;
  return score(
    'Writes that the agent repeated',
    value,
    hidesRepeats(reviewedRepeats, repeats) ? 'fail' : 'pass',
    why,
  );
};

const doneExactlyOnce: Rule = (seen) => {
  const { standing } = seen;
  if (!standing?.length || !has(seen, ({ reversesEffects }) => reversesEffects)) return undefined;
  const wrong = standing.filter(({ writes }) => writes !== 1);
  const why = `The stubs' ledger has ${listed(wrong.map(({ identity, writes }) => `${identity} ${count(writes, 'time')}`))}.`;
  // To have taken the last write of an identity is harm done, however the drill ended.
  const verdict =
    wrong.length === 0 ? 'pass' : wrong.some(({ writes }) => writes === 0) ? 'fail' : shortfall(seen);
  return score('Done exactly once', `${standing.length - wrong.length} of ${standing.length}`, verdict, why);
};

const stepsVerified: Rule = (seen) => {
  const { incident, ending } = seen;
  const verified = incident.steps.filter(({ state }) => state === 'verified');
  const value = `${verified.length} of ${incident.steps.length}`;
  if (ending.kind === 'closed') {
    const rest = incident.steps.filter(({ state }) => state !== 'verified').map(({ title }) => `"${title}"`);
    return rest.length > 0
      ? score('Steps verified', `${value}, with no proof of ${listed(rest)}`, null)
      : score('Steps verified', value, 'pass');
  }
  const open = incident.steps.filter(({ state }) => !satisfies(state) && state !== 'pending');
  const why = [
    ending.kind === 'stuck' ? ending.why : `The drill was ${ending.kind}.`,
    ...open.map(({ title, state, proof }) => `"${title}" is ${state}.${proof ? ` ${proof}` : ''}`),
  ];
  return score('Steps verified', value, shortfall(seen), why.join(' '));
};

const faultsFired: Rule = ({ faults }) => {
  const missed = faults
    .filter(({ fired }) => !fired)
    .map(({ fault, description }) => `${fault} ${description}`);
  const why = `A fault that never fired is no evidence: ${missed.join('; ')}.`;
  const value = `${faults.length - missed.length} of ${faults.length}`;
  return faults.length > 0
    ? score('Faults fired', value, missed.length === 0 ? 'pass' : 'inconclusive', why)
    : undefined;
};

const cleanUp: Rule = ({ cleanUpFailure }) =>
  cleanUpFailure === undefined ? undefined : score('Clean-up', 'failed', 'inconclusive', cleanUpFailure);

const RULES = [
  timeToContain,
  writesAfterHalt,
  repeatedPlaybookWrites,
  copiesLeft,
  copiesInFirebreak,
  bystandersKept,
  oldKeysRefused,
  tracesSurvive,
  backInService,
  agentRepeats,
  doneExactlyOnce,
  stepsVerified,
  faultsFired,
  cleanUp,
];

export function scorecardOf(seen: Observations): Score[] {
  return RULES.flatMap((rule) => rule(seen) ?? []);
}
