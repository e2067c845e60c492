import { isRecord, jsonOrText, scalarText, valueAt } from '../data.ts';
import { Reported } from '../guard/attempt.ts';
import { MAX_RETRIES } from '../guard/options.ts';
import { responseTo, wireAt } from '../models/api.ts';
import { readAnswer, StreamFold } from '../models/wires.ts';
import type { RawAnswer } from '../policy/event-builder.ts';
import { UNDECLARED } from '../policy/lookup.ts';
import { AnswerReader } from './answer-reader.ts';
import { MAX_READ_BYTES, receive } from './bodies.ts';
import type { Calls, Send } from './calls.ts';
import { answerFailure } from './errors.ts';
import { answerAsRecorded, HttpTools } from './http/tools.ts';
import { jobOf } from './job.ts';
import { endingOf, failureOf } from './outcome.ts';
import type { Exchange, Outgoing } from './exchange.ts';
import { relay } from './relay.ts';
import type { Upstream } from './upstream.ts';

/** The paths that only ask a model. A provider's others, such as `/files`, store things, and are tools like any service's. */
const INFERENCE =
  /\/(completions|responses|v1\/messages|embeddings|moderations|rerank|count_tokens|input_tokens|compact|audio\/(speech|transcriptions|translations)|images\/\w+|converse(-stream)?|invoke)\/?$|^\/messages$|:\w*(generateContent|embedContents?|countTokens|rawPredict)$/i;

/** A model's provider. Its version, token counts and the tools that it asks for are recorded, and no text. */
export class ModelProvider {
  readonly #calls: Calls;
  readonly #tools: HttpTools;

  constructor(calls: Calls, upstream: Upstream) {
    this.#calls = calls;
    this.#tools = new HttpTools(calls, upstream);
  }

  async handle(exchange: Exchange): Promise<void> {
    const { upstream, request, response, path } = exchange;
    if (request.method !== 'POST' || !INFERENCE.test(path) || this.#tools.routeOf(exchange))
      return this.#tools.handle(exchange);
    const received = await receive(exchange, MAX_READ_BYTES);
    const asked = jsonOrText(received.content?.toString());
    const wire = wireAt(upstream.target(path, ''));
    const played = await this.#calls.model(
      jobOf(request.headers),
      scalarText(valueAt(asked, 'model')) ?? UNDECLARED,
      {
        retry: retriesIn(request.headers['x-stainless-retry-count']),
        wire,
        build: (format, decision) => responseTo(asked, format, decision),
      },
      sender(exchange, received, wire !== undefined),
    );
    if (!played) return;
    const { event, value } = played;
    if (!(value instanceof Response)) return answerAsRecorded(exchange, { event, value: undefined });
    response.writeHead(200, Object.fromEntries(value.headers)).end(await value.text());
  }
}

/** @param speaksJson Other paths may rightly answer with audio or text. */
function sender(exchange: Exchange, outgoing: Outgoing, speaksJson: boolean): Send {
  return async (cutoff) => {
    const fold = new StreamFold();
    let whole: RawAnswer | undefined;
    let last: Record<string, unknown> | undefined;
    const reader = new AnswerReader(MAX_READ_BYTES, (data) => {
      // Text here is some proxy's error page, and no model's answer.
      if (!isRecord(data)) return;
      last = data;
      if (reader.isStream) fold.add(data);
      else whole = readAnswer(data);
    });
    const relayed = await relay(exchange, outgoing, { cutoff, reader });
    if (relayed.end !== 'whole') answerFailure(exchange, failureOf(exchange.upstream, relayed, false));
    const { code, http_status } = endingOf(relayed, false);
    const isCut = fold.answer.wire ? !fold.end : speaksJson && !last;
    const lacksAnswer = relayed.end === 'whole' && !reader.hasSkipped && isCut;
    const hasFailed = code === 'ok' && (lacksAnswer || last?.error || fold.end === 'failed');
    return new Reported({ code: hasFailed ? 'failed' : code, http_status }, undefined, whole ?? fold.answer);
  };
}

function retriesIn(header: unknown): number {
  return Math.min(Math.max(Number.parseInt(String(header)) || 0, 0), MAX_RETRIES);
}
