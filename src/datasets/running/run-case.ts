import type { Project } from '../../config/project.ts';
import { isExplained } from '../../errors.ts';
import { worstVerdict } from '../../verdict.ts';
import type { Case } from '../case.ts';
import { askJudge } from '../judges/ask.ts';
import { judgeNamed, whyJudgeIsAdvisory } from '../judges/calibrations.ts';
import type { CaseResult, JudgeResult } from '../report.ts';
import { tally } from '../statistics.ts';
import type { Trial } from './checks.ts';
import { runLiveCase } from './live-case.ts';
import type { LiveModel } from './model-relay.ts';
import { runReplayCase } from './replay-case.ts';
import { runScenarioCase } from './scenario-case.ts';

export interface CaseRunSettings {
  /** Given to the agent's command as `AGENT_RELEASE`. */
  release?: string | undefined;
  liveModel?: LiveModel | undefined;
  repeats?: number | undefined;
}

export type CaseJudgement = Pick<CaseResult, 'verdict' | 'reasons' | 'trials' | 'judge'>;

/** Runs a case against today's agent. It passes only if every repeat does. */
export async function runCase(
  project: Project,
  one: Case,
  settings: CaseRunSettings = {},
): Promise<CaseJudgement> {
  const { liveModel, repeats = 1 } = settings;
  const { run, expect } = one;
  if (liveModel && (run.kind === 'scenario' || !run.input)) {
    const lack =
      run.kind === 'scenario'
        ? "A scenario's model is a stub."
        : 'It has no reviewed input text: `dataset confirm --input` gives it one.';
    return { verdict: 'not-run', reasons: [lack] };
  }
  const judge: JudgeResult | undefined =
    expect.judge === undefined
      ? undefined
      : { name: expect.judge, verdicts: [], advisoryBecause: whyJudgeIsAdvisory(project, expect.judge) };

  const trials: Trial[] = [];
  for (let repeat = 0; repeat < repeats; repeat++) {
    const trial = await tryOnce(project, one, settings).catch(asInconclusive);
    // The judge is asked only when the business checks pass, so it cannot overrule one.
    trials.push(judge && trial.verdict === 'pass' ? await withJudge(project, trial, judge) : trial);
  }
  const verdicts = trials.map(({ verdict }) => verdict);
  const times = tally(verdicts);
  return {
    verdict: worstVerdict(verdicts),
    reasons: [...new Set(trials.flatMap(({ reasons }) => reasons))],
    trials: {
      pass: times.get('pass') ?? 0,
      fail: times.get('fail') ?? 0,
      inconclusive: times.get('inconclusive') ?? 0,
    },
    judge,
  };
}

async function tryOnce(
  project: Project,
  { run, expect }: Case,
  { release, liveModel }: CaseRunSettings,
): Promise<Trial> {
  const env: Record<string, string> = release ? { AGENT_RELEASE: release } : {};
  if (run.kind === 'scenario') return runScenarioCase(project, run, expect, env);
  return liveModel
    ? runLiveCase(project, run, expect, liveModel, env)
    : runReplayCase(project, run, expect, env);
}

async function withJudge(project: Project, passed: Trial, result: JudgeResult): Promise<Trial> {
  const { name, verdicts, advisoryBecause } = result;
  const said = await askJudge(judgeNamed(project, name), project.root, passed.transcript ?? '').catch(
    asInconclusive,
  );
  verdicts.push(typeof said === 'string' ? said : 'no-answer');
  if (advisoryBecause !== undefined || said === 'pass') return passed;
  if (typeof said !== 'string') return said;
  return said === 'fail'
    ? { verdict: 'fail', reasons: [`The judge ${name} failed it.`] }
    : { verdict: 'inconclusive', reasons: [`The judge ${name} answered with neither PASS nor FAIL.`] };
}

/** One case that cannot be run must not cost the others their results. */
function asInconclusive(error: unknown): Trial {
  if (isExplained(error)) return { verdict: 'inconclusive', reasons: [error.message] };
  throw error;
}
