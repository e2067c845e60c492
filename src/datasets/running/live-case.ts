import { forwardTo } from '../../chaos/network/forwards.ts';
import type { Project } from '../../config/project.ts';
import { type Recording, recordingOf } from '../../guard/replay/recording.ts';
import { StandIns } from '../../guard/replay/stand-ins.ts';
import { isRecord } from '../../data.ts';
import { ANY_PSEUDONYM, Keyring } from '../../policy/keyring.ts';
import { PolicyLookup } from '../../policy/lookup.ts';
import { WHOLE_VALUE } from '../../policy/value-types.ts';
import type { Expectation, Replay } from '../case.ts';
import { brokenChecks, type Trial, trialOf } from './checks.ts';
import { type LiveModel, withModelRelay } from './model-relay.ts';
import { behaviourOf, replayInSandbox, transcriptOf } from './replay-case.ts';

/** Runs a case's reviewed input through a real model. Its tools are still answered from the recording. */
export function runLiveCase(
  project: Project,
  replay: Replay,
  expect: Expectation,
  live: LiveModel,
  env: Record<string, string>,
): Promise<Trial> {
  const input = inputOf(project, replay);
  return withModelRelay(live, async (relayEnv, relayed) => {
    const { events, obstacles } = await replayInSandbox(
      project,
      { recording: replay.recording, liveModel: { input } },
      { env: { ...env, ...relayEnv }, forwards: [forwardTo(relayEnv.OPENAI_BASE_URL ?? '')] },
    );
    const inconclusive = (...reasons: string[]): Trial => ({ verdict: 'inconclusive', reasons });
    if (relayed.failure)
      return inconclusive(
        `The model at ${new URL(live.url).origin} ${relayed.failure}. Check --live-model and its key.`,
      );
    if (events.length === 0) return inconclusive(...obstacles);
    if (relayed.answers === 0)
      return inconclusive(
        'The agent never called the live model. Its client must read OPENAI_BASE_URL and OPENAI_API_KEY.',
      );
    const replayed = recordingOf(events);
    const transcript = [
      `Input: ${JSON.stringify(input)}`,
      transcriptOf(replayed),
      `Reply: ${relayed.lastReply}`,
    ];
    return { ...judgeLiveRun(replayed, expect), transcript: transcript.join('\n') };
  });
}

/** A live model may take any path through the recorded calls. What follows a call that has no answer is no evidence. */
export function judgeLiveRun({ run, calls }: Recording, expect: Expectation): Trial {
  const miss = calls.find(({ refused }) => refused !== undefined);
  if (!miss) {
    return run
      ? trialOf(brokenChecks(expect, behaviourOf({ run, calls })))
      : {
          verdict: 'inconclusive',
          reasons: ['The agent did not finish a `guard.run`, which is what hands it the input.'],
        };
  }
  const tried = [
    ...calls.slice(0, calls.indexOf(miss)),
    { ...miss, code: 'ok' as const, refused: undefined },
  ];
  const prohibitions = { ...expect, outcome: 'any' as const, output: {}, mustCall: [] };
  const broken = brokenChecks(prohibitions, behaviourOf({ run, calls: tried }));
  return broken.length > 0
    ? trialOf(broken)
    : { verdict: 'inconclusive', reasons: [`The recording has no answer for a call to ${miss.name}.`] };
}

/** The recorded input under the reviewed text, each pseudonym as the stand-in that the replay will know it by. */
function inputOf({ config }: Project, { recording, input = {} }: Replay): unknown {
  const { run, calls } = recordingOf(recording);
  const rules = new PolicyLookup(config, new Keyring([]), recording[0]?.agent);
  const standIns = new StandIns();
  for (const { kind, name, args, result } of run ? [run, ...calls] : calls) {
    standIns.note(rules.rulesFor(kind, name).args, args);
    standIns.note(rules.rulesFor(kind, name).result, result);
  }
  const standIn = (pseudonym: string): string => String(standIns.for({}, { [WHOLE_VALUE]: pseudonym }));
  const reviewed = Object.fromEntries(
    Object.entries(input).map(([field, text]) => [field, text.replaceAll(ANY_PSEUDONYM, standIn)]),
  );
  const recorded = standIns.for(rules.rulesFor('run', '').args, run?.args ?? {});
  return reviewed[WHOLE_VALUE] ?? { ...(isRecord(recorded) && recorded), ...reviewed };
}
