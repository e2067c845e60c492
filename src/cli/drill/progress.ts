import { createLogUpdate } from 'log-update';
import { formatDuration } from '../../config/fields.ts';
import type { Audience } from '../../drills/game-day.ts';
import type { IncidentView } from '../../incidents/views.ts';
import { stepRow } from '../incidents/describe.ts';
import { columns, inert, paint, tell } from '../output.ts';

export interface Progress extends Audience {
  end(): void;
}

/** In a terminal, the steps stay at the bottom and change in place. In a pipe, each change is a line. */
export function showProgress(): Progress {
  const began = Date.now();
  const live = process.stderr.isTTY ? createLogUpdate(process.stderr, { showCursor: true }) : undefined;
  const told = new Map<string, string>();
  let board = '';
  const say = (line: string): void => {
    live?.clear();
    tell(`${paint('dim', formatDuration(Date.now() - began).padStart(8))}  ${line}`);
    if (board) live?.(board);
  };

  function onIncident({ steps }: IncidentView): void {
    if (live) return live((board = ['', ...columns(steps.map(stepRow), '  ')].join('\n')));
    for (const step of steps) {
      const [mark, id, owner, standing = '', proof] = stepRow(step);
      if (step.state === 'pending' || told.get(step.id) === standing) continue;
      told.set(step.id, standing);
      say(`${mark} ${id} (${owner}): ${standing}${proof ? `. ${proof}` : ''}`);
    }
  }

  return { tell: (line) => say(inert(line)), onIncident, end: () => live?.clear() };
}
