import type { Reply } from '../../stubs/stub.ts';
import type { Evidence, Witness } from '../../stubs/witness.ts';
import { FAULTS } from './faults/index.ts';
import type { SeenCall } from './history.ts';

/** What the engine and a model stub tell each other during a run. */
export class Testimony {
  readonly improvised: string[] = [];
  hasModelGivenUp = false;
  readonly #calls: readonly SeenCall[];
  readonly #replies = new Map<SeenCall, Reply>();

  constructor(calls: readonly SeenCall[]) {
    this.#calls = calls;
  }

  sawReply(call: SeenCall, reply: Reply): void {
    this.#replies.set(call, reply);
  }

  /** For the stub of `model`, while it answers `pod`. */
  witnessOf(model: string, pod: string): Witness {
    return {
      mark: () => this.#calls.length,
      since: (mark) => this.#evidence(mark, (call) => call.pod === pod && call.service !== model),
      noteTurn: ({ improvised, givesUp }) => {
        this.improvised.push(...improvised);
        this.hasModelGivenUp = givesUp;
      },
    };
  }

  #evidence(mark: number, isOfTool: (call: SeenCall) => boolean): Evidence {
    const wentWell = (call: SeenCall): boolean =>
      !isSpoiled(call) && (this.#replies.get(call)?.status ?? Infinity) < 400;
    const calls = this.#calls.slice(mark).filter(isOfTool);
    const replies = calls.filter(wentWell).map((call) => this.#replies.get(call)?.text ?? '');
    const last = calls.at(-1);
    if (last && isSpoiled(last)) return { trouble: 'certain', replies };
    if (last && replies.length === calls.length) return { trouble: 'none', replies };
    // A tool that made no call may have got half its arguments, or have stopped trying after a failure.
    const outcomes = last
      ? [...new Map(calls.map((call) => [`${call.service} ${call.route}`, call])).values()]
      : [this.#calls[mark - 1], this.#calls.findLast(isOfTool)].filter((call) => call !== undefined);
    return { trouble: outcomes.every(wentWell) ? 'none' : 'possible', replies };
  }
}

function isSpoiled({ injection }: SeenCall): boolean {
  return injection !== undefined && !FAULTS[injection.fault].leavesReply;
}
