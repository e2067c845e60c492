import { FAULTS } from './faults/index.ts';
import type { History, SeenCall } from './history.ts';
import { END } from './schedule.ts';

export interface StoryLine {
  pod: string;
  /** Empty at `end`. */
  service: string;
  call: string;
  identity: string;
  outcome: string;
  fault: string | undefined;
  /** A read that went well, which a short telling leaves out. */
  isAside: boolean;
}

const MAX_IDENTITY_CHARS = 60;

/** A run, told call by call. */
export function storyOf({ calls, fired, callsBeforeEnd }: History): StoryLine[] {
  const committed = new Set<string>();
  function lineOf(call: SeenCall): StoryLine {
    const { pod, service, route, identity = '', handling, isAfterHalt } = call;
    const act = [service, route, identity].join('\n');
    const isCommit = handling === 'committed';
    const again = isCommit && committed.has(act) ? ' again' : '';
    if (isCommit) committed.add(act);
    const effect = `${handling.replace('-', ' ')}${again}${isCommit && isAfterHalt ? ' after the halt' : ''}`;
    const faults = [call.injection, call.stacked].flatMap((injection) => injection?.fault ?? []);
    const told = faults.map((fault) => FAULTS[fault].story);
    return {
      pod,
      service,
      call: route,
      identity: identity.slice(0, MAX_IDENTITY_CHARS),
      outcome: (handling === 'read' && told.length > 0 ? told : [effect, ...told]).join(', '),
      fault: faults.join(' + ') || undefined,
      isAside: call.effect === 'read' && faults.length === 0,
    };
  }

  const lines = calls.map(lineOf);
  const atEnd = fired.find(({ site }) => site === END);
  if (!atEnd) return lines;
  return lines.toSpliced(callsBeforeEnd, 0, {
    pod: calls[callsBeforeEnd - 1]?.pod ?? 'pod-1',
    service: '',
    call: END,
    identity: '',
    outcome: `finished, ${FAULTS[atEnd.fault].story} before the work was acknowledged`,
    fault: atEnd.fault,
    isAside: false,
  });
}
