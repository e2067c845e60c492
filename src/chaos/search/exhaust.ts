import { wasCutOff } from '../history.ts';
import { blockedProblem } from '../network/blocked.ts';
import type { RunReport } from '../runners/runner.ts';
import { describeInjection, type Injection } from '../schedule.ts';
import type { Candidates } from './candidates.ts';
import type { ExploreOptions } from './exploration.ts';
import { kindsFrom, type Stem, stemOf } from './kinds.ts';
import { type Plan, planOf, type Planned } from './order.ts';
import type { Runs } from './runs.ts';

/** A finding ends the search only at the end of a batch, so that how many runs go at once hardly changes the result. */
const BATCH = { command: 100, function: 1000 };

/** How far the search got with the schedules of one size. */
export interface Level {
  total: number;
  /** Those that have run, now or in the search that this one resumed. */
  done: number;
  resumed: number;
  /** Those that did not run, and of whose kind one did. */
  stoodFor: number;
}

/** Runs the schedules of one fault, then of two, and so on. Each size begins with one schedule of each kind. */
export async function exhaust(
  runs: Runs,
  candidates: Candidates,
  clean: RunReport,
  maxFaults: number,
): Promise<Level[]> {
  const { quick, shard, onEstimate } = runs.options;
  const { name, faults } = runs.runner.outline;
  const levels: Level[] = [];
  let stems = [stemOf(clean, clean, faults)];
  let kindOf = kindsFrom([]);
  for (let size = 1; size <= maxFaults; size++) {
    const next = (stem: Stem): Injection[] => shareOf(candidates.after(stem), size === 1 ? shard : undefined);
    const plan = planOf(stems, next, kindOf);
    if (size > 1 && plan.total > 0) {
      const durationMs = runs.timeFor(quick ? plan.sizes.size : plan.total);
      onEstimate?.({ name, faults: size, schedules: plan.total, kinds: plan.sizes.size, durationMs });
    }
    const { level, longer, hasRunEachKind } = await runLevel(runs, plan, size, (report) =>
      size < maxFaults && report.fired.length === size && !wasCutOff(report.ending)
        ? stemOf(report, clean, faults)
        : undefined,
    );
    levels.push(level);
    if (runs.findings.hasViolation || !(quick ? hasRunEachKind : level.done === level.total)) break;
    stems = longer;
    if (size === 1) kindOf = kindsFrom(stems);
  }
  return levels;
}

async function runLevel(
  runs: Runs,
  plan: Plan,
  size: number,
  stemFrom: (report: RunReport) => Stem | undefined,
): Promise<{ level: Level; longer: Stem[]; hasRunEachKind: boolean }> {
  const { quick, checkpoint } = runs.options;
  const progress = { phase: size, done: 0, planned: quick ? plan.sizes.size : plan.total };
  const kindsRun = new Set<string>();
  const longer: { index: number; stem: Stem }[] = [];
  const note = ({ kind, index }: Planned, stem: Stem | undefined): void => {
    kindsRun.add(kind);
    if (stem) longer.push({ index, stem });
  };

  function* inOrder(): Generator<Planned> {
    yield* plan.firsts;
    if (!quick) yield* plan.rest();
  }
  function* stillToRun(): Generator<Planned> {
    let taken = 0;
    for (const planned of inOrder()) {
      if (checkpoint?.has(planned.schedule)) continue;
      if (size > 1 && taken++ % BATCH[runs.runner.outline.kind] === 0 && runs.findings.hasViolation) return;
      yield planned;
    }
  }

  for (const planned of checkpoint ? inOrder() : []) {
    if (!checkpoint?.has(planned.schedule)) continue;
    note(planned, checkpoint.stemOf(planned.schedule));
    progress.done++;
  }
  const resumed = progress.done;
  await runs.all(stillToRun(), progress, (planned, report) => {
    const stem = stemFrom(report);
    note(planned, stem);
    const hasPassed =
      report.broken.length === 0 && !wasCutOff(report.ending) && !blockedProblem(report.blocked);
    if (hasPassed) checkpoint?.add(planned.schedule, stem);
  });

  const { done } = progress;
  const ofKindsRun = [...kindsRun].reduce((sum, kind) => sum + (plan.sizes.get(kind) ?? 0), 0);
  return {
    level: { total: plan.total, done, resumed, stoodFor: ofKindsRun - done },
    longer: longer.toSorted((a, b) => a.index - b.index).map(({ stem }) => stem),
    hasRunEachKind: kindsRun.size === plan.sizes.size,
  };
}

/** A shard takes its share of the first faults, and all that follows from those. */
function shareOf(singles: Injection[], shard: ExploreOptions['shard']): Injection[] {
  if (!shard) return singles;
  const order = singles.map(describeInjection).toSorted();
  return singles.filter((one) => order.indexOf(describeInjection(one)) % shard.count === shard.index - 1);
}
