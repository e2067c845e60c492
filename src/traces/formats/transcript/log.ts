import type { Fields } from '../../../models/entries.ts';
import type { Found } from '../format.ts';
import type { Unplaced } from '../unplaced.ts';
import { Timeline } from './timeline.ts';

/** Reads one kind of file that has a message, or an event, on each line. */
export interface Log {
  read(record: Fields, line: number): Found[];
  /** Marks the trace that is being read, for a line that holds no record. */
  lost(line: number): Unplaced[];
  endFile(): Found[];
}

/** The traces of one kind of log. They outlast a file, since a resumed session repeats them in another. */
export class Sessions {
  readonly #all = new Map<string, Timeline>();
  readonly #inFile = new Set<Timeline>();

  open(traceId: string, workId: string | undefined, start?: number): Timeline {
    const timeline =
      this.#all.get(traceId) ?? new Timeline({ traceId, workId, start, isLog: true, repeatsResults: true });
    this.#all.set(traceId, timeline);
    this.#inFile.add(timeline);
    return timeline;
  }

  endFile(): Found[] {
    const found = [...this.#inFile].flatMap((timeline) => [...timeline.flush(), ...timeline.neverApproved()]);
    this.#inFile.clear();
    return found;
  }
}
