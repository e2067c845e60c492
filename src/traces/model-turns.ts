// A framework and the client that it calls may each make a span of one request to a model.
import type { Found, FoundSpan } from './formats/format.ts';
import { RecentMap } from './formats/transcript/recent.ts';

const MAX_AWAITED_SPANS = 20_000;

/**
 * Makes one span of each request the model's turn, and the others stages. It is the innermost, unless the span
 * around that one came in an earlier record.
 */
export class ModelTurns {
  /** The spans that have a model's turn inside them. */
  readonly #outer = new RecentMap<true>(MAX_AWAITED_SPANS);
  /** The turns that were settled before any span inside them came. */
  readonly #early = new RecentMap<boolean>(MAX_AWAITED_SPANS);

  settle(found: readonly Found[]): Found[] {
    const spans = found.filter((one) => 'spanId' in one);
    let byId: Map<string, FoundSpan> | undefined;
    for (const span of spans) {
      if (!mayBeTurn(span) && !this.#isOuter(span)) continue;
      // A model that a tool asks is the tool's own.
      for (let inner: FoundSpan | undefined = span; inner?.parentId && inner.call.kind !== 'tool';) {
        const key: string = `${inner.traceId} ${inner.parentId}`;
        if (this.#outer.get(key)) break;
        this.#outer.set(key, true);
        inner = (byId ??= new Map(spans.map((one) => [keyOf(one), one]))).get(key);
      }
    }
    return found.map((one) => ('spanId' in one && mayBeTurn(one) ? this.#settled(one) : one));
  }

  #settled(span: FoundSpan): FoundSpan {
    if (!this.#isOuter(span)) {
      const parent = `${span.traceId} ${span.parentId}`;
      this.#early.set(keyOf(span), true);
      if (!this.#early.get(parent)) return span.asModel ? { ...span, ...span.asModel } : span;
      // A second span inside the same one is another request.
      this.#early.set(parent, false);
    }
    if (span.asModel) return span;
    return { ...span, call: { ...span.call, kind: span.parentId ? 'stage' : 'run' }, answer: undefined };
  }

  #isOuter(span: FoundSpan): boolean {
    return this.#outer.get(keyOf(span)) === true;
  }
}

function mayBeTurn({ call, asModel }: FoundSpan): boolean {
  return call.kind === 'model' || asModel !== undefined;
}

function keyOf({ traceId, spanId }: FoundSpan): string {
  return `${traceId} ${spanId}`;
}
