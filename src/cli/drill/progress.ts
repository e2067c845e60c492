import { createLogUpdate } from 'log-update';
import type { DrillListener } from '../../drills/game-day.ts';
import { satisfies } from '../../incidents/incident.ts';
import type { IncidentView, StepView } from '../../incidents/views.ts';
import { formatDuration, inert } from '../../wording.ts';
import { stepRow } from '../incidents/describe.ts';
import { clippedRows, hanging } from '../incidents/fit.ts';
import { paint, tell } from '../output.ts';

export interface Progress extends DrillListener {
  end(): void;
}

/** What has scrolled off a screen cannot be redrawn, so a long runbook is shown from its first open step. */
export function boardOf(steps: readonly StepView[], screen: { columns: number; rows: number }): string[] {
  const height = Math.max(1, (screen.rows || Infinity) - 3);
  const firstOpen = steps.findIndex(({ state }) => !satisfies(state));
  const from = Math.max(0, Math.min(firstOpen === -1 ? Infinity : firstOpen, steps.length - height));
  return ['', ...clippedRows(steps.slice(from, from + height).map(stepRow), screen.columns || 80)];
}

/** In a terminal, the steps stay at the bottom and change in place. In a pipe, each change is a line. */
export function showProgress(): Progress {
  const began = Date.now();
  const live = process.stderr.isTTY ? createLogUpdate(process.stderr, { showCursor: true }) : undefined;
  const told = new Map<string, string>();
  let board = '';
  const say = (line: string): void => {
    live?.clear();
    const clock = paint('dim', formatDuration(Date.now() - began).padStart(8));
    tell(hanging(`${clock}  `, line, process.stderr.columns));
    if (board) live?.(board);
  };

  function onIncident({ steps }: IncidentView): void {
    if (live) return live((board = boardOf(steps, process.stderr).join('\n')));
    for (const step of steps) {
      const [mark, id, owner, standing = '', proof] = stepRow(step);
      if (step.state === 'pending' || told.get(step.id) === standing) continue;
      told.set(step.id, standing);
      say(`${mark} ${id} (${owner}): ${standing}${proof ? `. ${proof}` : ''}`);
    }
  }

  return { tell: (line) => say(inert(line)), onIncident, end: () => live?.clear() };
}
