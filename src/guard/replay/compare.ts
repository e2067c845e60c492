import { bySeq, type TraceEvent } from '../../policy/event.ts';
import { keyIdsIn } from '../../policy/keyring.ts';
import { type Verdict, worstVerdict } from '../../verdict.ts';
import { type Divergence, findDivergence } from './divergence.ts';
import type { LiveRead } from './live-reads.ts';
import { replayabilityOf } from './obstacles.ts';
import type { ReplayPlan } from './plan.ts';
import { recordingOf } from './recording.ts';
import { writesIn } from './sandbox.ts';

/** What was seen of a replay. */
export interface ReplayTranscript {
  events: TraceEvent[];
  /** With `liveReads`, one for each recorded read. */
  liveReads: LiveRead[];
  /** With a seal, the agent had no network. `none`: only its guarded calls were kept from going live. */
  isolation: 'bubblewrap' | 'sandbox-exec' | 'none';
}

export interface ReplayResult extends ReplayTranscript {
  verdict: Verdict;
  /** The replay's own trace id. Absent if the agent never made a guarded call. */
  traceId: string | undefined;
  /** The versions that were taken from the recording. */
  pinned: { promptVersion: string | undefined; models: string[] };
  /** The tools whose writes were refused, once for each call. */
  refusedWrites: string[];
  /** With a sandbox, how many writes the recording's namespace now holds. */
  sandboxWrites: number | undefined;
  divergence: Divergence | undefined;
  /** The agent's command failed after a call that succeeded, and the recording has no result to set that against. */
  hasCrashed?: true;
  /** What the recording lacks. With any, a divergence may not be the agent's doing. */
  obstacles: string[];
  /** What a pass does not prove. */
  caveats: string[];
}

const LIVE_READ_VERDICTS = { same: 'pass', changed: 'fail', 'not-asked': 'inconclusive' } as const;

/** Judges a replay by its events alone, since the agent may have swallowed every error. */
export function compare(
  plan: ReplayPlan,
  { liveReads, isolation, ...replayed }: ReplayTranscript,
): ReplayResult {
  const events = replayed.events.toSorted(bySeq);
  const recording = recordingOf(plan.recording);
  const divergence = events.length > 0 ? findDivergence(recording, recordingOf(events)) : undefined;
  const refusedWrites = events.filter(({ refused }) => refused === 'replay-write').map(({ name }) => name);
  const { obstacles, caveats } = replayabilityOf(plan.recording);
  const keys = keyIdsIn(plan.recording);
  if (keys.size > 0 && [...keyIdsIn(events)].some((id) => !keys.has(id)))
    obstacles.push(
      'The recording was made with a pseudonym key that the agent lacks. Add it to `pseudonymKeys`.',
    );
  const models = recording.calls
    .filter(({ kind }) => kind === 'model')
    .map((call) => call.model_version ?? call.name);
  return {
    verdict: worstVerdict([
      events.length === 0 ? 'inconclusive' : 'pass',
      refusedWrites.length > 0 ? 'fail' : 'pass',
      divergence ? (obstacles.length > 0 ? 'inconclusive' : 'fail') : 'pass',
      ...liveReads.map(({ outcome }) => LIVE_READ_VERDICTS[outcome]),
    ]),
    traceId: events[0]?.trace_id,
    events,
    pinned: {
      promptVersion: plan.recording.find(({ prompt_version }) => prompt_version)?.prompt_version,
      models: [...new Set(models)],
    },
    isolation,
    refusedWrites,
    sandboxWrites:
      plan.sandbox === undefined ? undefined : writesIn(plan.sandbox, plan.recording[0]?.trace_id ?? ''),
    liveReads,
    divergence,
    obstacles,
    caveats: [
      ...caveats,
      ...(isolation === 'none'
        ? ['The network was not cut, so a call that is not guarded could have gone live.']
        : []),
      `A replay does not test ${plan.liveModel ? 'other answers of the model' : "the model's randomness"}, the clock, or what ${plan.liveReads ? 'a write would do' : 'the tools would answer'} today.`,
    ],
  };
}
