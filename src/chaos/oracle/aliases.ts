import { scalarText } from '../../data.ts';

const WORD = /(\w+)/;
const NUMBER = /^\d+$/;

/**
 * A stub numbers what it makes in order of arrival, and a fault changes that order. So an id in one run
 * stands for the id that the same write was given in a clean run.
 */
export class Aliases {
  readonly #cleanIds = new Map<string, Set<string>>();
  readonly #unchangedReplies = new Set<string>();

  /** Takes the replies that one write got in this run and in a clean run. */
  learn(reply: string, cleanReply: string): void {
    if (reply === cleanReply) return void this.#unchangedReplies.add(reply);
    const [ids, cleanIds] = [idsIn(reply), idsIn(cleanReply)];
    if (ids.length !== cleanIds.length) return;
    for (const [at, id] of ids.entries())
      this.#cleanIds.set(id, (this.#cleanIds.get(id) ?? new Set<string>()).add(cleanIds[at] ?? id));
  }

  /** Whether a value of this run says what that of a clean run does. */
  agree(value: unknown, clean: unknown): boolean {
    if (this.#cleanIds.size === 0 || typeof value !== typeof clean) return value === clean;
    const [words, cleanWords] = [value, clean].map((one) => scalarText(one)?.split(WORD));
    if (!words || words.length !== cleanWords?.length) return value === clean;
    return words.every((word, at) => this.#standsFor(word, cleanWords[at] ?? ''));
  }

  #standsFor(word: string, clean: string): boolean {
    const cleanIds = this.#cleanIds.get(word);
    if (!cleanIds) return word === clean;
    if (cleanIds.has(clean)) return true;
    // A bare number may be an amount, and two routes may give out the same id.
    return (
      word === clean &&
      (NUMBER.test(word) || [...this.#unchangedReplies].some((reply) => idsIn(reply).includes(word)))
    );
  }
}

function idsIn(reply: string): string[] {
  return reply.match(/\w+/g)?.filter((word) => /\d/.test(word)) ?? [];
}
