// The forwarding core: one request to an upstream, and its answer to the agent. Nothing is retried or followed.
import type { IncomingHttpHeaders } from 'node:http';
import type { Transform } from 'node:stream';
import type { Dispatcher } from 'undici';
import { errorCode, isExplained } from '../errors.ts';
import type { Cutoff } from '../guard/cutoff.ts';
import { RefusedError } from '../guard/errors.ts';
import { notePassing } from '../heap.ts';
import type { AnswerReader } from './answer-reader.ts';
import { decoderFor } from './bodies.ts';
import type { Exchange, Outgoing } from './exchange.ts';
import { endToEnd, headerOf, withHeaders } from './headers.ts';
import { KeyMask } from './key-mask.ts';
import { pour, type Source } from './outlet.ts';
import { endOfTurn, nextStep } from './turn.ts';

/** A part of a compressed body cannot be decoded. */
const PARTIAL_CONTENT = 206;

export interface RelayOptions {
  cutoff?: Cutoff;
  reader?: AnswerReader | undefined;
  isWrite?: boolean;
  /** Waits for the answer even if the agent does not, since only the answer says whether a write took effect. */
  outlivesAgent?: boolean;
}

export interface Relayed {
  /** `left`: the agent stopped listening. `cut-off`: the guard ended it. */
  end: 'whole' | 'left' | 'cut-off' | 'broken' | 'timeout';
  /** Whether any of the request can have reached the upstream. */
  wasSent: boolean;
  status: number | undefined;
  /** Why the guard cut it off, if it did. */
  refused: RefusedError | undefined;
  /** Why it broke, in words that quote nothing. */
  cause: string | undefined;
}

/** Settles when the call is over. Unless that is `whole`, the agent has yet to be told. */
export async function relay(
  exchange: Exchange,
  outgoing: Outgoing,
  options: RelayOptions = {},
): Promise<Relayed> {
  // The guard decides on all of this turn's calls before any is sent. No halt can arrive in between.
  await nextStep();
  const relayed = await new Promise<Relayed>((settle) => new Relay(exchange, options, settle).send(outgoing));
  if (relayed.end !== 'whole') return relayed;
  await endOfTurn();
  options.reader?.end();
  return relayed;
}

class Relay implements Dispatcher.DispatchHandler {
  readonly #exchange: Exchange;
  readonly #options: RelayOptions;
  readonly #settle: (relayed: Relayed) => void;
  #target = '';
  #mask: KeyMask | undefined;
  /** No key can be found in a compressed answer, so one that may hold a key is passed on decoded. */
  #decoder: Transform | undefined;
  #controller: Dispatcher.DispatchController | undefined;
  #status: number | undefined;
  #patience: NodeJS.Timeout | undefined;
  /** The bytes that the answer has yet to bring, if it gave its length. */
  #dueBytes = NaN;
  #hasBody = false;
  #isOver = false;

  constructor(exchange: Exchange, options: RelayOptions, settle: (relayed: Relayed) => void) {
    this.#exchange = exchange;
    this.#options = options;
    this.#settle = settle;
  }

  send({ headers, query, body }: Outgoing): void {
    const { upstream, request, response, path } = this.#exchange;
    const { cutoff } = this.#options;
    // A call may have waited for a lease, or for its turn.
    if (cutoff?.reason) return this.#end('cut-off');
    if (response.destroyed) return this.#end('left');
    if (cutoff) cutoff.onAbort = () => this.#end('cut-off');
    response.on('close', () => this.#onAgentLeft());
    try {
      const held = upstream.held();
      if (held.keys.length > 0) this.#mask = new KeyMask(held.keys);
      this.#target = upstream.target(path, query);
      const method = request.method ?? 'GET';
      const sent = withHeaders(headers, held.headers);
      const accepted = headers['accept-encoding'];
      if (this.#mask && accepted) sent['accept-encoding'] = accepted.includes('gzip') ? 'gzip' : 'identity';
      upstream.pool.dispatch({ method, path: this.#target, headers: sent, body, idempotent: false }, this);
    } catch (error) {
      this.#fail(error);
    }
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    // The wait for a connection, or a frozen process, may have outlasted the lease.
    this.#options.cutoff?.lookAgain?.();
    if (this.#isOver) controller.abort(new Error('The call ended before it had a connection.'));
    else this.#controller = controller;
  }

  onResponseStart(
    _controller: Dispatcher.DispatchController,
    status: number,
    given: IncomingHttpHeaders,
  ): void {
    if (status < 200) return;
    const { upstream, request, response, outlet } = this.#exchange;
    const headers = endToEnd(given);
    if (headers.location) {
      const location = headerOf(headers, 'location');
      // A client resolves a redirect. The address of what a 201 or 202 made, it may use as it is.
      const origin = status < 300 && URL.canParse(location) ? originOf(request.headers) : '';
      headers.location = upstream.throughGateway(location, this.#target, origin);
    }
    // The next page of a list.
    if (headers.link)
      headers.link = [headers.link]
        .flat()
        .join(', ')
        .replaceAll(
          /<(https?:\/\/[^<>]*|\/[^<>]*)>/g,
          (_link, to: string) => `<${upstream.throughGateway(to, this.#target, originOf(request.headers))}>`,
        );
    const mask = this.#mask;
    if (mask) {
      for (const [name, value = ''] of Object.entries(headers))
        headers[name] = Array.isArray(value) ? value.map((one) => mask.text(one)) : mask.text(value);
      if (status !== PARTIAL_CONTENT) this.#decode(headers);
    }
    this.#status = status;
    this.#dueBytes = Number(headers['content-length']);
    this.#options.reader?.begin(headers);
    // Such a status alone tells that a write was turned down.
    if (this.#options.isWrite && status >= 300 && status < 500) outlet.hold();
    response.writeHead(status, headers);
    // A stream's first event may be long in coming. If it is here already, the two leave in one packet.
    if (!headers['content-length'] && !headerOf(headers, 'content-type').includes('/json'))
      setImmediate(() => this.#isOver || this.#hasBody || outlet.pass(() => response.flushHeaders()));
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    this.#hasBody = true;
    if (this.#decoder) pour(chunk, controller, this.#decoder);
    else this.#pass(chunk, controller);
  }

  onResponseEnd(): void {
    if (this.#decoder && this.#hasBody) this.#decoder.end();
    else this.#end('whole');
  }

  onResponseError(_controller: Dispatcher.DispatchController, error: Error): void {
    this.#fail(error);
  }

  #decode(headers: IncomingHttpHeaders): void {
    const decoder = decoderFor(headers);
    if (!decoder) return;
    delete headers['content-encoding'];
    delete headers['content-length'];
    this.#decoder = decoder
      .on('data', (chunk: Buffer) => this.#pass(chunk, decoder))
      .on('end', () => this.#end('whole'))
      .on('error', (error) => {
        this.#end('broken', 'it is not compressed as it says');
        this.#controller?.abort(error);
      });
  }

  #pass(chunk: Buffer, source: Source): void {
    if (this.#isOver) return;
    const bytes = this.#mask?.next(chunk) ?? chunk;
    this.#options.reader?.add(chunk);
    notePassing(chunk);
    this.#dueBytes -= chunk.length;
    if (this.#dueBytes === 0) this.#exchange.outlet.hold();
    this.#exchange.outlet.write(bytes, source);
  }

  #onAgentLeft(): void {
    if (this.#isOver) return;
    const { request, upstream } = this.#exchange;
    if (!this.#options.outlivesAgent || !this.#controller || !request.complete) return this.#end('left');
    this.#patience = setTimeout(() => this.#end('left'), upstream.timeoutMs);
    (this.#decoder ?? this.#controller).resume();
  }

  #fail(error: unknown): void {
    const code = errorCode(error) ?? '';
    if (code.endsWith('_TIMEOUT')) return this.#end('timeout');
    const isNonsense = error instanceof Error && error.name === 'HTTPParserError';
    const cause = isNonsense ? 'it does not speak HTTP' : code === 'UND_ERR_SOCKET' ? 'it hung up' : code;
    this.#end('broken', isExplained(error) ? error.message : cause || 'no reason given');
  }

  #end(end: Relayed['end'], cause?: string): void {
    if (this.#isOver) return;
    this.#isOver = true;
    clearTimeout(this.#patience);
    this.#decoder?.destroy();
    if (end === 'left' || end === 'cut-off') this.#controller?.abort(new Error(`The call was ${end}.`));
    const { outlet, response } = this.#exchange;
    outlet.hold();
    if (end === 'whole') outlet.pass(() => response.end(this.#mask?.rest()));
    const reason = this.#options.cutoff?.reason;
    const refused = reason instanceof RefusedError ? reason : undefined;
    this.#settle({ end, wasSent: this.#controller !== undefined, status: this.#status, refused, cause });
  }
}

/** The gateway's address, as the agent called it. */
function originOf(headers: IncomingHttpHeaders): string {
  const scheme = headerOf(headers, 'x-forwarded-proto').startsWith('https') ? 'https' : 'http';
  return headers.host ? `${scheme}://${headers.host}` : '';
}
