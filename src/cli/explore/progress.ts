import type { ExploreOptions } from '../../chaos/search.ts';
import { count, formatDuration } from '../../wording.ts';
import { tell } from '../output.ts';

/** A terminal gets one line that is redrawn. A log gets a new line now and then. */
export function progressDisplay(
  budgetMs: number | undefined,
): Pick<ExploreOptions, 'onEstimate' | 'onProgress'> & { clear(): void } {
  const { isTTY } = process.stderr;
  const everyMs = isTTY ? 100 : 10_000;
  let shownAt = performance.now();
  const redraw = (line: string): void => void process.stderr.write(`\r\u001B[K${line}`);
  return {
    onEstimate({ name, faults, schedules, kinds, durationMs }) {
      const budget = budgetMs === undefined ? '' : ` The budget is ${formatDuration(budgetMs)}.`;
      if (isTTY) redraw('');
      tell(
        `${name}: ${count(schedules, 'schedule')} of ${faults} faults, in ${count(kinds, 'kind')}. About ${formatDuration(durationMs)} to go.${budget}`,
      );
    },
    onProgress({ name, phase, done, planned }) {
      if (performance.now() - shownAt < everyMs) return;
      shownAt = performance.now();
      const what = phase === 'random' ? 'random schedules' : `schedules of ${count(phase, 'fault')}`;
      (isTTY ? redraw : tell)(`${name}: ${done} of ${planned} ${what}`);
    },
    clear: () => (isTTY ? redraw('') : undefined),
  };
}
