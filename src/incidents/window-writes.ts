// Reads an incident's writes, each with what the service's records and its reversal say of it.
import { groupBy } from '../batches.ts';
import { type ReceiptReader, receiptReader, targetsOf } from '../effects/receipts.ts';
import { type Judged, outcomeOf } from '../effects/repeats.ts';
import { type Sources, StoredRepeats } from '../effects/stored-repeats.ts';
import { declared } from '../names.ts';
import type { IncidentFacts } from '../plugin/action.ts';
import type { TraceEvent } from '../policy/event.ts';
import { type Decided, readDispositions } from '../store/dispositions.ts';
import { readKeptWrites } from '../store/kept-writes.ts';
import { readFindings, readReconciliations, readUnseen } from '../store/reconciliations.ts';
import { hasReversals, readReversals } from '../store/reversals.ts';
import type { FindingRow, ReconciliationRow, ReversalRow } from '../store/review-tables.ts';
import { END_OF_TIME } from '../store/trace-scope.ts';
import { eventOf, type Window } from '../store/traces.ts';
import { spanKey, type StoredWrite, writesAt, writesIn } from '../store/writes.ts';
import { type Effect, effectOf, type JudgedWrite, type KnownWrite } from './effect.ts';

export interface ListedWrite extends JudgedWrite {
  effect: Effect;
  act: string | null;
  /** What capture alone makes of it. */
  verdict: Judged | undefined;
}

type Captured = StoredWrite & { hasGap?: boolean };

export function windowOf({ windowStart, windowEnd }: IncidentFacts): Window {
  return { since: windowStart, until: windowEnd ?? END_OF_TIME };
}

export class WindowWrites {
  readonly reconciliations: ReconciliationRow[];
  readonly #sources: Sources;
  readonly #incident: IncidentFacts;
  readonly #hasReversals: boolean;
  readonly #readers = new Map<string, ReceiptReader | undefined>();
  #decisions: Map<string, Decided> | undefined;

  private constructor(
    sources: Sources,
    incident: IncidentFacts,
    read: ReconciliationRow[],
    isAnyReversed: boolean,
  ) {
    this.#sources = sources;
    this.#incident = incident;
    this.reconciliations = read;
    this.#hasReversals = isAnyReversed;
  }

  static async open(sources: Sources, incident: IncidentFacts): Promise<WindowWrites> {
    const { store } = sources;
    return new WindowWrites(
      sources,
      incident,
      await readReconciliations(store, incident.id),
      await hasReversals(store),
    );
  }

  /**
   * One agent's writes, each once, a page at a time: those that are stored, oldest first, those that a purge set
   * aside, and those that only the service saw.
   * @param onKept Is told of each trace that a purge set aside, even from outside the window.
   */
  async *of(agent: string, onKept?: (traceId: string) => void): AsyncGenerator<ListedWrite[]> {
    const repeats = new StoredRepeats(this.#sources);
    const seen = new Set<string>();
    for await (const all of this.#captured(agent, onKept)) {
      const page = all.filter(({ event }) => seen.size < seen.add(spanKey(event)).size);
      await repeats.read(page);
      yield await this.#list(page, await this.#findingsOf(page.map(({ event }) => event)), repeats);
    }
    for (const reconciliation of this.reconciliations) {
      for await (const rows of readUnseen(this.#sources.store, reconciliation)) {
        const own = rows.filter((row) => row.agent === agent);
        const page = own.flatMap(({ body }) => (body === null ? [] : [{ event: eventOf(body), act: null }]));
        yield await this.#list(page, new Map(own.map((row) => [row.span, row])), repeats);
      }
    }
  }

  /** The writes with these spans, of any agent and time. One that has been deleted is left out. */
  async at(tool: string, spans: readonly string[]): Promise<Map<string, KnownWrite>> {
    const { store } = this.#sources;
    const reconciliation = this.reconciliations.find((one) => one.tool === tool);
    const rows = reconciliation ? await readFindings(store, reconciliation, spans) : [];
    const events = [
      ...(await writesAt(store, spans)),
      ...rows.flatMap(({ finding, body }) => (finding === 'unseen' && body !== null ? [eventOf(body)] : [])),
    ];
    const known = await this.#know(events, new Map(rows.map((row) => [row.span, row])));
    return new Map(known.map((write) => [spanKey(write.event), write]));
  }

  async *#captured(agent: string, onKept?: (traceId: string) => void): AsyncGenerator<Captured[]> {
    const { store } = this.#sources;
    const window = windowOf(this.#incident);
    // In this order, a write that is purged meanwhile is met twice, and never missed.
    yield* writesIn(store, agent, window);
    for await (const page of readKeptWrites(store, this.#incident.id, agent)) {
      for (const { event } of page) onKept?.(event.trace_id);
      yield page.filter(({ event }) => event.started_at >= window.since && event.started_at <= window.until);
    }
  }

  async #list(
    page: Captured[],
    findings: Map<string, FindingRow>,
    repeats: StoredRepeats,
  ): Promise<ListedWrite[]> {
    const decisions = (this.#decisions ??= await readDispositions(this.#sources.store, this.#incident.id));
    const known = await this.#know(
      page.map(({ event }) => event),
      findings,
    );
    return known.map((write, index) => {
      const { captured, event, finding } = write;
      const { act = null, hasGap = false } = page[index] ?? {};
      const verdict = repeats.of(captured);
      const { repeat, first } = (finding && findings.get(spanKey(event))) ?? {
        repeat: verdict?.repeat ?? null,
        first: verdict ? spanKey(verdict.of) : null,
      };
      const isChecked =
        (finding ? event.identity !== undefined : act !== null) || outcomeOf(event) === 'failed';
      const judged = Object.assign(write, { repeat, first, isChecked });
      return Object.assign(judged, {
        act,
        verdict,
        effect: Object.assign(effectOf(judged, decisions), { hasGap }),
      });
    });
  }

  async #findingsOf(events: readonly TraceEvent[]): Promise<Map<string, FindingRow>> {
    const byTool = groupBy(events, ({ name }) => name);
    const findings = new Map<string, FindingRow>();
    for (const reconciliation of this.reconciliations) {
      const spans = byTool.get(reconciliation.tool)?.map(spanKey) ?? [];
      for (const row of await readFindings(this.#sources.store, reconciliation, spans))
        findings.set(row.span, row);
    }
    return findings;
  }

  async #know(events: readonly TraceEvent[], findings: Map<string, FindingRow>): Promise<KnownWrite[]> {
    const writes = events.map((captured) => {
      const found = settled(captured, findings.get(spanKey(captured)));
      return { captured, ...found, targets: targetsOf(found.event, this.#receiptOf(found.event)) };
    });
    const reversals = this.#hasReversals
      ? await readReversals(
          this.#sources.store,
          writes.flatMap(({ targets }) => targets),
        )
      : new Map<string, ReversalRow>();
    return writes.map(({ captured, event, finding, targets }) => {
      const reversal = targets.map((target) => reversals.get(target)).find(Boolean);
      return { captured, event, finding, target: reversal?.target ?? targets[0], reversal };
    });
  }

  #receiptOf(event: TraceEvent): string | undefined {
    if (!this.#readers.has(event.name)) {
      const tool = declared(this.#sources.project.config.tools, event.name);
      this.#readers.set(event.name, tool && receiptReader(tool));
    }
    return this.#readers.get(event.name)?.(event);
  }
}

function settled(captured: TraceEvent, row: FindingRow | undefined): Pick<KnownWrite, 'event' | 'finding'> {
  const isDone = outcomeOf(captured) === 'ok';
  // Its end has come in since, and says that it succeeded.
  if (row?.finding === 'no-effect' && row.body === null && isDone)
    return { event: captured, finding: undefined };
  if (row?.finding !== 'found' || row.body === null) return { event: captured, finding: row?.finding };
  const { args, result, identity } = eventOf(row.body);
  const event = {
    ...captured,
    identity: captured.identity ?? identity,
    args: { ...args, ...captured.args },
    result: isDone ? { ...result, ...captured.result } : result,
  };
  return { event, finding: 'found' };
}
