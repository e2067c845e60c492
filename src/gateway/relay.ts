// The forwarding core: one request to an upstream, and its answer to the agent. Nothing is retried or followed.
import type { IncomingHttpHeaders } from 'node:http';
import type { Dispatcher } from 'undici';
import { errorCode, isExplained } from '../errors.ts';
import type { AnswerReader } from './answer-reader.ts';
import type { Exchange, Outgoing } from './exchange.ts';
import { endToEnd, headerOf } from './headers.ts';
import { KeyMask } from './key-mask.ts';

export interface RelayOptions {
  /** Cuts the call off. */
  signal?: AbortSignal;
  reader?: AnswerReader | undefined;
  /** Waits for the answer even if the agent does not, since only the answer says whether a write took effect. */
  outlivesAgent?: boolean;
}

export interface Relayed {
  /** `left`: the agent stopped listening. `cut-off`: the signal fired. */
  end: 'whole' | 'left' | 'cut-off' | 'broken' | 'timeout';
  /** Whether any of the request can have reached the upstream. */
  wasSent: boolean;
  status: number | undefined;
  /** Why it broke, in words that quote nothing. */
  cause: string | undefined;
}

/** Settles when the call is over. Unless that is `whole`, the agent has yet to be told. */
export function relay(exchange: Exchange, outgoing: Outgoing, options: RelayOptions = {}): Promise<Relayed> {
  return new Promise((settle) => new Relay(exchange, options, settle).send(outgoing));
}

class Relay implements Dispatcher.DispatchHandler {
  readonly #exchange: Exchange;
  readonly #options: RelayOptions;
  readonly #settle: (relayed: Relayed) => void;
  #target = '';
  #mask: KeyMask | undefined;
  #controller: Dispatcher.DispatchController | undefined;
  #status: number | undefined;
  #patience: NodeJS.Timeout | undefined;
  #hasBody = false;
  #isOver = false;

  constructor(exchange: Exchange, options: RelayOptions, settle: (relayed: Relayed) => void) {
    this.#exchange = exchange;
    this.#options = options;
    this.#settle = settle;
  }

  send({ headers, query, body }: Outgoing): void {
    const { upstream, request, response, path } = this.#exchange;
    const { signal } = this.#options;
    // A call may have waited for a lease, or for its turn.
    if (signal?.aborted) return this.#end('cut-off');
    if (response.destroyed) return this.#end('left');
    signal?.addEventListener('abort', () => this.#end('cut-off'));
    response.on('close', () => this.#onAgentLeft());
    try {
      const held = upstream.held();
      if (held.keys.length > 0) this.#mask = new KeyMask(held.keys);
      this.#target = upstream.target(path, query);
      const method = request.method ?? 'GET';
      const sent = { ...headers, ...held.headers };
      upstream.pool.dispatch({ method, path: this.#target, headers: sent, body, idempotent: false }, this);
    } catch (error) {
      this.#fail(error);
    }
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    if (this.#isOver) controller.abort(new Error('The call ended before it had a connection.'));
  }

  onResponseStart(
    _controller: Dispatcher.DispatchController,
    status: number,
    given: IncomingHttpHeaders,
  ): void {
    if (status < 200) return;
    const { upstream, response } = this.#exchange;
    const headers = endToEnd(given);
    if (headers.location)
      headers.location = upstream.throughGateway(headerOf(headers, 'location'), this.#target);
    const mask = this.#mask;
    if (mask) {
      for (const [name, value = ''] of Object.entries(headers))
        headers[name] = Array.isArray(value) ? value.map((one) => mask.text(one)) : mask.text(value);
    }
    this.#status = status;
    this.#options.reader?.begin(headers);
    response.writeHead(status, headers);
    // A stream's first event may be long in coming. If it is here already, the two leave in one packet.
    if (!headers['content-length'] && !headerOf(headers, 'content-type').includes('/json'))
      setImmediate(() => this.#isOver || this.#hasBody || response.flushHeaders());
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    const { response } = this.#exchange;
    const bytes = this.#mask?.next(chunk) ?? chunk;
    this.#hasBody = true;
    this.#options.reader?.add(chunk);
    if (response.destroyed || response.write(bytes) || controller.paused) return;
    controller.pause();
    response.once('drain', () => controller.resume());
  }

  onResponseEnd(): void {
    this.#options.reader?.end();
    this.#end('whole');
    this.#exchange.response.end(this.#mask?.rest());
  }

  onResponseError(_controller: Dispatcher.DispatchController, error: Error): void {
    this.#fail(error);
  }

  #onAgentLeft(): void {
    if (this.#isOver) return;
    const { request, upstream } = this.#exchange;
    if (!this.#options.outlivesAgent || !this.#controller || !request.complete) return this.#end('left');
    this.#patience = setTimeout(() => this.#end('left'), upstream.timeoutMs);
    this.#controller.resume();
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
    if (end === 'left' || end === 'cut-off') this.#controller?.abort(new Error(`The call was ${end}.`));
    this.#settle({ end, wasSent: this.#controller !== undefined, status: this.#status, cause });
  }
}
