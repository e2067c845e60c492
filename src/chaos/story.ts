import { FAULTS } from './faults/index.ts';
import type { History, SeenCall } from './history.ts';
import { END } from './schedule.ts';

export interface StoryLine {
  call: string;
  identity: string;
  outcome: string;
  fault: string | undefined;
}

/** A run told by its writes and its faults. Reads that went well are left out. */
export function storyOf({ calls, fired, callsBeforeEnd }: History): StoryLine[] {
  const committed = new Set<string>();
  const lineOf = ({ service, route, identity = '', handling, injection }: SeenCall): StoryLine => {
    const act = [service, route, identity].join('\n');
    const effect =
      handling === 'committed' && committed.has(act) ? 'committed again' : handling.replace('-', ' ');
    if (handling === 'committed') committed.add(act);
    const outcome = injection ? `${effect}, ${FAULTS[injection.fault].story}` : effect;
    return { call: route, identity, outcome, fault: injection?.fault };
  };
  const tell = (part: SeenCall[]): StoryLine[] =>
    part.filter(({ effect, injection }) => effect === 'write' || injection).map(lineOf);

  const atEnd = fired.find(({ site }) => site === END);
  if (!atEnd) return tell(calls);
  const outcome = `finished, ${FAULTS[atEnd.fault].story} before the work was acknowledged`;
  return [
    ...tell(calls.slice(0, callsBeforeEnd)),
    { call: END, identity: '', outcome, fault: atEnd.fault },
    ...tell(calls.slice(callsBeforeEnd)),
  ];
}
