import type { LeaseRequest } from '../policy/halt.ts';

/** How long after its last run a version still counts as in use, so that a canary shows between its runs. */
export const PROMPT_LINGERS_MS = 10_000;
const MAX_REPORTED = 20;
/** A version that can be neither sent as it is nor, for lack of a key, as a pseudonym. */
const UNNAMED = '';

/** The prompt versions that a replica runs. A rollback is proven only when the restored one is alone. */
export class PromptsInUse {
  readonly #uses = new Map<string, { runs: number; endedAt: number }>();
  readonly #now: () => number;
  #latest: string | undefined;

  constructor(now: () => number = () => performance.now()) {
    this.#now = now;
  }

  /** A run begins. Call the result when it ends. */
  run(version: string = UNNAMED): () => void {
    const use = this.#uses.get(version) ?? { runs: 0, endedAt: 0 };
    this.#uses.set(version, use);
    this.#latest = version;
    use.runs++;
    return () => {
      use.runs--;
      use.endedAt = this.#now();
    };
  }

  /** The agent's word that only this version is used from now on. Runs that are under way still count. */
  switchTo(version: string = UNNAMED): void {
    this.#latest = version;
    this.#forgetEndedBy(Infinity);
  }

  report(): Pick<LeaseRequest, 'promptVersion' | 'promptVersions'> {
    this.#forgetEndedBy(this.#now() - PROMPT_LINGERS_MS);
    const all = [...new Set([this.#latest ?? [], ...this.#uses.keys()].flat())];
    // To name only some of them could prove a rollback that has not happened.
    if (all.includes(UNNAMED)) return {};
    return {
      promptVersion: this.#latest,
      promptVersions: all.length > 1 ? all.slice(0, MAX_REPORTED) : undefined,
    };
  }

  #forgetEndedBy(time: number): void {
    for (const [version, { runs, endedAt }] of this.#uses)
      if (runs === 0 && endedAt <= time) this.#uses.delete(version);
  }
}
