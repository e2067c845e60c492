// How much of a window the services' own records speak for. Each sentence stays the same between readings.
import type { Policy } from '../../policy/policy.ts';
import type { ReconciliationRow } from '../../store/review-tables.ts';
import { sentencesIn } from '../../store/steps.ts';
import type { Window } from '../../store/traces.ts';
import { someOf } from '../../wording.ts';
import type { ListedWrite } from '../window-writes.ts';

const MAX_NAMES = 10;

/** Is shown each write of an agent, and then says what the reconciliations cover. */
export class Reconciled {
  readonly #rows: Map<string, ReconciliationRow>;
  readonly #window: Window;
  /** Every tool that a missing write could have gone to. */
  readonly #tools: Set<string>;
  readonly #outdated = new Set<string>();

  constructor(rows: readonly ReconciliationRow[], { tools }: Policy, window: Window) {
    this.#rows = new Map(rows.map((row) => [row.tool, row]));
    this.#window = window;
    this.#tools = new Set(
      Object.entries(tools).flatMap(([name, { effect }]) => (effect === 'write' ? [name] : [])),
    );
    for (const { tool, since } of rows) if (since > window.since) this.#outdated.add(tool);
  }

  add({ effect: { tool, at, outcome, record } }: ListedWrite): void {
    this.#tools.add(tool);
    const until = this.#rows.get(tool)?.until ?? -1;
    if (record === null && outcome !== 'failed' && at <= until) this.#outdated.add(tool);
  }

  /** The time up to which the records show every write, if they do from the window's start. */
  get until(): number | undefined {
    if (this.#rows.size === 0 || this.#lacking.length > 0) return undefined;
    return Math.min(...[...this.#rows.values()].map(({ until }) => until));
  }

  /** @param hasGaps Whether capture lacks something that the records have not made up for. */
  describe(hasGaps: boolean): string[] {
    const names = (tools: Iterable<string>): string => someOf([...tools].toSorted(), MAX_NAMES);
    const unread = [...this.#tools].filter((tool) => !this.#rows.has(tool));
    const isShort = (this.until ?? Infinity) < this.#window.until;
    return [
      ...[...this.#rows.values()].flatMap(({ problems }) => sentencesIn(problems)),
      this.#outdated.size > 0 &&
        `The window has grown, or gained writes, since the records of ${names(this.#outdated)} were read. Reconcile again.`,
      hasGaps &&
        this.#rows.size > 0 &&
        unread.length > 0 &&
        `Reconciling does not make up for that, since the records of ${names(unread)} were not read.`,
      hasGaps &&
        isShort &&
        "The records that were read stop before the window's end. Reconcile again once it has ended.",
    ].filter((sentence) => sentence !== false);
  }

  get #lacking(): string[] {
    return [...this.#tools].filter((tool) => {
      const row = this.#rows.get(tool);
      return !row || this.#outdated.has(tool) || sentencesIn(row.problems).length > 0;
    });
  }
}
