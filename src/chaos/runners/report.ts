import { FAULTS } from '../faults/index.ts';
import type { History } from '../history.ts';
import { END } from '../schedule.ts';
import { conductOf } from '../search/conduct.ts';
import { storyOf } from '../story.ts';
import type { RunReport } from './runner.ts';

/** What a search is told of a run that has been judged. */
export function reportOf(
  run: History,
  { checked, broken }: Pick<RunReport, 'checked' | 'broken'>,
): RunReport {
  const { calls, callsBeforeEnd, fired, ending, replays = [] } = run;
  const sites: RunReport['sites'] = calls.map(({ site, effect, choices, faults }) => ({
    site,
    effect,
    choices,
    faults,
  }));
  // The call at which a pod is killed is held too, and says nothing of its timeouts.
  const waits = calls.filter(
    ({ injection }) => injection && FAULTS[injection.fault].variantsAt(END).length === 0,
  );
  const heldUntil = (how: string): number => waits.filter((call) => call.heldUntil === how).length;
  return {
    fired,
    sites: sites.toSpliced(callsBeforeEnd, 0, { site: END, effect: END }),
    ending,
    checked,
    broken,
    story: broken.length > 0 ? storyOf(run) : [],
    conduct: conductOf(run),
    blocked: run.blocked,
    held: { left: heldUntil('agent-left'), closed: heldUntil('closed') },
    replays: replays.map(({ sandboxWrites, recordedWrites }) => sandboxWrites >= recordedWrites),
  };
}
