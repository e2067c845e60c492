import type { Project } from '../../config/project.ts';
import type { ReplayResult } from '../../guard/replay/compare.ts';
import { type Divergence, findDivergence } from '../../guard/replay/divergence.ts';
import type { ReplayPlan } from '../../guard/replay/plan.ts';
import { comparable, type Recording, recordingOf } from '../../guard/replay/recording.ts';
import type { TraceEvent } from '../../policy/event.ts';
import { withScratchFolder } from '../../pods/scratch.ts';
import { replayCommand, type ReplayExtras } from '../../traces/replay-command.ts';
import type { Expectation, Replay } from '../case.ts';
import {
  type Behaviour,
  brokenChecks,
  mostWritesPerIdentity,
  ordinalsOfWrites,
  type Trial,
  trialOf,
} from './checks.ts';

/** Replays a case with its model's recorded decisions. */
export async function runReplayCase(
  project: Project,
  { recording }: Replay,
  expect: Expectation,
  env: Record<string, string>,
): Promise<Trial> {
  const { events, obstacles, hasCrashed } = await replayInSandbox(project, { recording }, { env });
  if (events.length === 0) return { verdict: 'inconclusive', reasons: obstacles };
  const trial = judgeReplay(recordingOf(recording), recordingOf(events), expect);
  if (hasCrashed && trial.verdict === 'pass') return { verdict: 'inconclusive', reasons: obstacles };
  return trial.verdict === 'inconclusive' ? { ...trial, reasons: [...trial.reasons, ...obstacles] } : trial;
}

export function replayInSandbox(
  project: Project,
  plan: ReplayPlan,
  extras: ReplayExtras,
): Promise<ReplayResult> {
  return withScratchFolder((sandbox) => replayCommand(project, { ...plan, sandbox }, extras));
}

/** A replay counts if it follows the recording, or the recording as the case says that it should have been. */
export function judgeReplay(recorded: Recording, replayed: Recording, expect: Expectation): Trial {
  const divergence = findDivergence(recorded, replayed);
  if (divergence && findDivergence(mended(recorded, expect), replayed))
    return {
      verdict: 'inconclusive',
      reasons: [describeDivergence(divergence), ...adviceOn(recorded, replayed, expect)],
    };
  return { ...trialOf(brokenChecks(expect, behaviourOf(replayed))), transcript: transcriptOf(replayed) };
}

/** Says so if the agent only left out tools, which would be a mend had the case forbidden them. */
function adviceOn(recorded: Recording, replayed: Recording, expect: Expectation): string[] {
  const { called } = behaviourOf(replayed);
  const leftOut = [...behaviourOf(recorded).called].filter((tool) => !called.has(tool));
  if (leftOut.some((tool) => expect.mustCall.includes(tool))) return [];
  const mustNotCall = [...new Set([...expect.mustNotCall, ...leftOut])];
  if (findDivergence(mended(recorded, { ...expect, mustNotCall }), replayed)) return [];
  const flags = mustNotCall.map((tool) => `--must-not-call ${tool}`).join(' ');
  return [`If leaving that out is the mend, a reviewer confirms the case with ${flags}.`];
}

/** The recording less the calls that the case forbids. If it breaks the case, its result binds nobody. */
function mended(recorded: Recording, expect: Expectation): Recording {
  const ordinals = ordinalsOfWrites(recorded.calls);
  const calls = recorded.calls.filter(
    (call) =>
      call.kind === 'model' ||
      (!expect.mustNotCall.includes(call.name) && (ordinals.get(call) ?? 0) <= expect.writesPerIdentity),
  );
  const wasRight = brokenChecks(expect, behaviourOf(recorded)).length === 0;
  return { run: wasRight ? recorded.run : undefined, calls };
}

export function behaviourOf({ run, calls }: Recording): Behaviour {
  return {
    outcome: run && run.code !== 'ok' ? 'failed' : 'ok',
    output: run?.result ?? {},
    called: new Set(calls.filter(({ kind }) => kind === 'tool').map(({ name }) => name)),
    writes: mostWritesPerIdentity(calls),
  };
}

/** The run for a judge to read: what the policy keeps of each call, and of the result. */
export function transcriptOf({ run, calls }: Recording): string {
  const ending = ({ code, result }: TraceEvent): string => `${code} ${comparable(result)}`;
  return [
    ...calls
      .filter(({ kind }) => kind === 'tool')
      .map((call) => `Tool: ${call.name} ${comparable(call.args)} → ${ending(call)}`),
    ...(run ? [`Result: ${ending(run)}`] : []),
  ].join('\n');
}

/** By name alone, since a report goes where a case's values may not. */
function describeDivergence({ recorded, replayed, fields }: Divergence): string {
  const nameOf = (line = 'nothing more'): string => line.split(' ', 2).join(' ');
  const [before, now] = [nameOf(recorded), nameOf(replayed)];
  const where = fields.length > 0 ? `, in ${fields.map(({ path }) => path).join(', ')}` : '';
  return before === now
    ? `The replay left the recording at ${now}${where}.`
    : `The replay left the recording, which has ${before} where the agent did ${now}.`;
}
