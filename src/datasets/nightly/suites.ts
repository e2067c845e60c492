import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import type { Project } from '../../config/project.ts';
import { InputError } from '../../errors.ts';
import { startChild } from '../../pods/child.ts';
import { withScratchFolder } from '../../pods/scratch.ts';
import { formatDuration } from '../../wording.ts';
import { readJsonFile } from '../json-file.ts';
import { pathInProject } from '../running/scenario-case.ts';
import type { Suites } from './shard.ts';

const MIN_ROUND_LIMIT_MS = 5 * 60_000;
/** Another round starts only if one this many times as long as the average would fit. */
const ROOM_FOR_A_ROUND = 1.5;

/** The part of vitest's JSON report that is read. A failure's message may quote data, so it stays in vitest's log. */
const VitestReport = z.object({
  testResults: z.array(
    z.object({
      name: z.string(),
      status: z.string(),
      assertionResults: z.array(z.object({ fullName: z.string(), status: z.string() })),
    }),
  ),
});

export interface SuitePlan {
  /** vitest's own program. */
  program: string;
  project: string;
  runs: number;
}

interface Round {
  seed: number;
  /** When it is stopped. */
  limitMs: number;
  /** How long a suite that runs by the clock, and not by a count, may go on. */
  budgetMs: number;
}

export function findVitest({ root }: Project): string {
  try {
    return join(
      dirname(createRequire(join(root, 'package.json')).resolve('vitest/package.json')),
      'vitest.mjs',
    );
  } catch {
    throw new InputError(
      '--vitest needs vitest, and the project does not have it. Install it, or leave the flag out.',
    );
  }
}

/** Runs the suites, and again with a new seed for as long as another round fits in the budget. */
export async function runSuites(
  project: Project,
  plan: SuitePlan,
  { budgetMs, seedOfRound }: { budgetMs: number; seedOfRound: (round: number) => number },
): Promise<Suites> {
  const suites: Suites = { project: plan.project, runs: plan.runs, rounds: 0, tests: 0, failures: [] };
  const began = performance.now();
  const spentMs = (): number => performance.now() - began;
  do {
    const seed = seedOfRound(suites.rounds);
    const leftMs = budgetMs - spentMs();
    const limitMs = Math.max(leftMs, MIN_ROUND_LIMIT_MS);
    const round = await runRound(project, plan, {
      seed,
      limitMs,
      budgetMs: Math.max(1, Math.round(leftMs / 2)),
    });
    if (!round) {
      const doubt = `The suites did not end within ${formatDuration(limitMs)} with seed ${seed}. Lower --runs, or raise --budget.`;
      return { ...suites, doubt };
    }
    suites.rounds++;
    suites.tests += round.tests;
    suites.failures.push(...round.failures);
    suites.doubt = round.doubt;
  } while (suites.doubt === undefined && spentMs() * (1 + ROOM_FOR_A_ROUND / suites.rounds) < budgetMs);
  return suites;
}

/** One run of vitest, or nothing if it had to be stopped. */
function runRound(
  project: Project,
  plan: SuitePlan,
  { seed, limitMs, budgetMs }: Round,
): Promise<Pick<Suites, 'tests' | 'failures' | 'doubt'> | undefined> {
  return withScratchFolder(async (folder) => {
    const reportFile = join(folder, 'report.json');
    const flags = [
      `--project=${plan.project}`,
      '--reporter=dot',
      '--reporter=json',
      `--outputFile.json=${reportFile}`,
    ];
    const vitest = startChild([process.execPath, plan.program, 'run', ...flags], {
      cwd: project.root,
      env: {
        ...process.env,
        FIREBREAK_SEED: String(seed),
        FIREBREAK_RUNS: String(plan.runs),
        FIREBREAK_BUDGET_MS: String(budgetMs),
      },
      stdio: ['ignore', process.stderr, process.stderr],
    });
    // Asked before it is killed, so that the servers which its tests started can stop theirs.
    const deadline = AbortSignal.timeout(Math.ceil(limitMs));
    deadline.addEventListener('abort', () => void vitest.stop());
    const ending = await vitest.ended;
    if (deadline.aborted) return undefined;

    const files = existsSync(reportFile) ? readJsonFile(reportFile, VitestReport).testResults : [];
    const failures = files.flatMap(({ name, status, assertionResults }) => {
      const failed = assertionResults
        .filter((test) => test.status === 'failed')
        .map(({ fullName }) => fullName);
      const tests = failed.length === 0 && status === 'failed' ? ['(outside any test)'] : failed;
      return tests.map((test) => ({ file: pathInProject(project, name), test, seed }));
    });
    const tests = files
      .flatMap((file) => file.assertionResults)
      .filter(({ status }) => status === 'passed' || status === 'failed').length;
    const isClean = ending.kind === 'exited' && ending.code === 0 && tests > 0;
    const what = tests === 0 ? 'ran no test' : 'failed outside its tests';
    const doubt =
      isClean || failures.length > 0
        ? undefined
        : `vitest ${what} in the project ${plan.project}, with seed ${seed}. Its output says why.`;
    return { tests, failures, doubt };
  });
}
