// Why a search that found nothing may still not be a pass. Each reason ends with the next step.
import { formatDuration } from '../../wording.ts';
import { claimsSuccess, type PodEnding, wasCutOff } from '../history.ts';
import { MAX_CALLS, MAX_OUTPUT_MIB } from '../run.ts';
import type { Runner, RunReport } from '../runners/runner.ts';
import { describeSchedule, END } from '../schedule.ts';

/** What is wrong with a run that had no fault, if faults would tell nothing on top of it. */
export function cleanRunProblem(clean: RunReport, runner: Runner): string | undefined {
  const { ending } = clean;
  if (wasCutOff(ending)) return cutOffProblem(clean, runner);
  if (!claimsSuccess(clean))
    return `The agent ${howItFails(ending)} with no fault injected. Make it succeed against the stubs first: --show-output shows what it prints.${networkHint(runner)}`;
  // With `verify`, the agent's writes may all go to a forwarded server.
  if (clean.sites.every(({ site }) => site === END) && !runner.outline.invariants.includes('verify-holds')) {
    const late =
      runner.outline.kind === 'command'
        ? ' If it is a service that starts on its job late, raise `agent.settle`.'
        : '';
    return `The agent called no stub. Check that it reads each service's \`env\` variable, or calls its \`origin\`.${late}`;
  }
  if (runner.outline.invariants.includes('replay-writes-nothing') && clean.replays.length === 0) {
    return "The scenario's `recording` holds no finished run. Make the guard in each run, with no other `file`, and call `guard.close()` at the end.";
  }
  if (clean.replays.includes(false)) {
    return 'A replay of the clean run did not make every write that was recorded. Guard each call that the agent decides by, and keep time and chance out of its arguments.';
  }
  return undefined;
}

/** Follows "The agent", for one that ended by itself and claimed no success. */
export function howItFails(ending: PodEnding): string {
  if (ending.kind === 'exited') return `exits ${ending.code}`;
  if (ending.kind === 'gave-up') return ending.how;
  return ending.kind === 'threw' ? `throws ${ending.what}` : 'is killed';
}

function networkHint({ isolation, outline }: Runner): string {
  return isolation === 'network' && outline.kind === 'command'
    ? ' It has no network; if it needs a database, add a service with `forward`.'
    : '';
}

/** Calls that run in parallel may arrive in either order, so only which calls were made is compared. */
export function unsteadyProblem(first: RunReport, second: RunReport): string | undefined {
  if (first.replays.length > 0 && second.replays.length === 0) {
    return "Only the first clean run left a recording. Make the guard inside `agent`, so that it writes to each run's own file.";
  }
  const only = (a: RunReport, b: RunReport): string | undefined =>
    a.sites.find(({ site }) => !b.sites.some((other) => other.site === site))?.site;
  const site = only(first, second) ?? only(second, first);
  return (
    site &&
    `The agent made different calls on two clean runs: only one had ${site}. Keep its state in EMPTY_DIR or VOLUME_DIR, clear the rest with \`reset\`, and fix its random choices.`
  );
}

export function cutOffProblem({ ending, fired }: RunReport, { outline }: Runner): string {
  const under = `with ${describeSchedule(fired)}`;
  const unjudged = fired.length > 0 ? ', so that run is no evidence' : '';
  if (ending.kind === 'stalled') return `The agent ${ending.how} ${under}${unjudged}. ${ending.next}`;
  if (ending.kind === 'not-started')
    return `The agent could not be started (${ending.reason}) ${under}${unjudged}. Check its command, and the first line of its script.`;
  if (ending.kind !== 'flooded') {
    const key = outline.kind === 'command' ? 'agent.timeout' : 'timeout';
    return `The agent did not finish within ${formatDuration(outline.timeoutMs)} ${under}, and was stopped. Give its calls a timeout, or raise \`${key}\`.`;
  }
  return ending.with === 'calls'
    ? `The agent made more than ${MAX_CALLS} calls ${under}, and was stopped. Bound its retries.`
    : `The agent printed more than ${MAX_OUTPUT_MIB} MiB ${under}, and was stopped. Look for a loop that logs.`;
}
