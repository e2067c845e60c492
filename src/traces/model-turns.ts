// A framework and the client that it calls may each make a span of one request to a model.
import { UNDECLARED } from '../policy/lookup.ts';
import { RecentMap } from '../recent-map.ts';
import type { Found, FoundSpan } from './formats/format.ts';

const MAX_AWAITED_SPANS = 5000;

/** What tells one request from another. */
interface Request {
  model: string;
  outputTokens: unknown;
}

/**
 * Makes one span of each request the model's turn, and the others stages. It is the innermost, unless the span
 * around that one came in an earlier record.
 */
export class ModelTurns {
  /** The first request inside each span that has one. */
  readonly #inside = new RecentMap<Request>(MAX_AWAITED_SPANS);
  /** The turns that were settled before any span inside them came. */
  readonly #early = new RecentMap<Request | undefined>(MAX_AWAITED_SPANS);

  settle(found: readonly Found[]): Found[] {
    const spans = found.filter((one) => 'spanId' in one);
    let byId: Map<string, FoundSpan> | undefined;
    for (const span of spans) {
      const request = requestOf(span) ?? this.#inside.get(keyOf(span));
      if (!request) continue;
      let inner: FoundSpan | undefined = span;
      // A model that a tool asks is the tool's own.
      while (inner?.parentId && inner.call.kind !== 'tool') {
        const key = parentKeyOf(inner);
        if (this.#inside.get(key)) break;
        this.#inside.set(key, request);
        inner = (byId ??= new Map(spans.map((one) => [keyOf(one), one]))).get(key);
      }
    }
    return found.map((one) => ('spanId' in one ? this.#settled(one) : one));
  }

  #settled(span: FoundSpan): FoundSpan {
    const { asModel, call, parentId } = span;
    const request = requestOf(span);
    if (!request) return span;
    if (!this.#isToldElsewhere(span, request)) return asModel ? { ...span, ...asModel } : span;
    return asModel
      ? span
      : { ...span, call: { ...call, kind: parentId ? 'stage' : 'run' }, answer: undefined };
  }

  #isToldElsewhere(span: FoundSpan, request: Request): boolean {
    const inner = this.#inside.get(keyOf(span));
    if (inner) return span.asModel !== undefined || areOne(request, inner);
    this.#early.set(keyOf(span), request);
    const outer = this.#early.get(parentKeyOf(span));
    if (!outer || !areOne(outer, request)) return false;
    // A second span inside the same one is another request.
    this.#early.set(parentKeyOf(span), undefined);
    return true;
  }
}

function requestOf(span: FoundSpan): Request | undefined {
  const { call, answer } = span.asModel ?? span;
  if (call.kind !== 'model') return undefined;
  // Langfuse counts no tokens as 0.
  return { model: call.name, outputTokens: answer?.outputTokens || undefined };
}

/** A client's span always names its model. The span around it may name it otherwise, or only estimate its tokens. */
function areOne({ model, outputTokens }: Request, inner: Request): boolean {
  if (inner.model === UNDECLARED) return false;
  return (
    model === inner.model || (outputTokens ?? inner.outputTokens) === (inner.outputTokens ?? outputTokens)
  );
}

function keyOf({ traceId, spanId }: FoundSpan): string {
  return `${traceId} ${spanId}`;
}

function parentKeyOf({ traceId, parentId }: FoundSpan): string {
  return `${traceId} ${parentId}`;
}
