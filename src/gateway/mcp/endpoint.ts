import { isRecord, valueAt } from '../../data.ts';
import { Reported } from '../../guard/attempt.ts';
import { AnswerReader } from '../answer-reader.ts';
import { MAX_READ_BYTES, receive, withContent } from '../bodies.ts';
import type { Calls, Send } from '../calls.ts';
import { answerJson, GatewayError } from '../errors.ts';
import { headerOf } from '../headers.ts';
import { jobOf } from '../job.ts';
import { endingOf, failureOf, UNKNOWN } from '../outcome.ts';
import type { Exchange, Outgoing } from '../exchange.ts';
import { relay, type Relayed } from '../relay.ts';
import { AwaitedAnswers } from './awaited.ts';
import { guardRequest } from './guarded.ts';
import {
  cancellationOf,
  errorAnswer,
  failureAnswer,
  type GuardedRequest,
  INVALID_REQUEST,
  MAX_MESSAGE_BYTES,
  type Message,
  readMessage,
  reportOf,
  TOO_LARGE,
} from './messages.ts';
import { unrecordedAnswer } from './recorded.ts';

const METHODS = new Set(['POST', 'GET', 'DELETE', 'OPTIONS']);

/** An MCP server that speaks Streamable HTTP, with sessions or without. */
export class McpEndpoint {
  readonly #calls: Calls;
  readonly #awaited = new AwaitedAnswers();

  constructor(calls: Calls) {
    this.#calls = calls;
  }

  async handle(given: Exchange): Promise<void> {
    const { request, response, upstream } = given;
    // The server is one address. Any other path of its host would be called with its key, and unguarded.
    const exchange = { ...given, path: given.path === '/' ? '/' : '' };
    if (given.path.includes('/.well-known/'))
      throw new GatewayError(404, 'no-upstream', 'The gateway serves no metadata.');
    if (!METHODS.has(request.method ?? '') || (this.#calls.isReplay && request.method !== 'POST'))
      throw new GatewayError(405, 'bad-request', 'An MCP message is sent with POST.');
    const received = await receive(exchange, MAX_MESSAGE_BYTES);
    if (request.method !== 'POST') return this.#pass(exchange, withContent(received, ''), undefined);
    if (!received.content) {
      request.resume();
      return answerJson(response, 413, errorAnswer(null, INVALID_REQUEST, TOO_LARGE));
    }
    const incoming = readMessage(received.content.toString());
    if (incoming.kind === 'invalid') return answerJson(response, 400, incoming.answer);
    if (incoming.kind === 'other') return this.#pass(exchange, received, incoming.message);
    const call = incoming.request;
    const answer = await guardRequest(this.#calls, call, {
      headers: request.headers,
      keyPlace: upstream.config.idempotency?.key,
      sender: (text) =>
        this.#sender(exchange, text === call.text ? received : withContent(received, text), call),
    });
    if (answer) answerJson(response, 200, answer);
  }

  async #pass(exchange: Exchange, outgoing: Outgoing, message: unknown): Promise<void> {
    const { request, response, upstream } = exchange;
    if (this.#calls.isReplay) {
      const answer = unrecordedAnswer(message, this.#calls.mcpTools);
      return answer ? answerJson(response, 200, answer) : void response.writeHead(202).end();
    }
    this.#calls.notePrompt(jobOf(request.headers, valueAt(message, 'params._meta')));
    const session = sessionOf(exchange);
    if (session) this.#awaited.fromAgent(session, message);
    const reader =
      session && request.method === 'GET'
        ? new AnswerReader(MAX_READ_BYTES, (data) => this.#awaited.fromServer(session, data))
        : undefined;
    const relayed = await relay(exchange, outgoing, { reader });
    exchange.outlet.release();
    if (relayed.end === 'whole') return;
    const failure = failureOf(upstream, relayed, false);
    if (response.headersSent) response.destroy();
    else answerJson(response, failure.status, failureAnswer({ id: valueAt(message, 'id') }, failure));
  }

  #sender(exchange: Exchange, outgoing: Outgoing, call: GuardedRequest): Send {
    const { upstream, outlet } = exchange;
    const session = sessionOf(exchange);
    const policy = call.tool === undefined ? undefined : this.#calls.policyOf(call.tool);
    const isWrite = call.tool !== undefined && this.#calls.isWrite(call.tool);
    return (cutoff) => {
      let stopWaiting: (() => void) | undefined;
      let patience: NodeJS.Timeout | undefined;
      return new Promise<Reported>((resolve) => {
        let isAnswered = false;
        const onAnswer = (answer: Message | 'cancelled'): void => {
          isAnswered = true;
          outlet.hold();
          resolve(answer === 'cancelled' ? new Reported(UNKNOWN) : reportOf(policy, answer));
        };
        if (session) stopWaiting = this.#awaited.expect(session, call.id, onAnswer);
        const reader = new AnswerReader(MAX_MESSAGE_BYTES, (data) => {
          if (isRecord(data) && data.id === call.id && !('method' in data)) onAnswer(data);
        });
        const onEnd = (relayed: Relayed): void => {
          if (relayed.end !== 'whole') {
            const failure = failureOf(upstream, relayed, isWrite);
            const answer = isAnswered ? undefined : failureAnswer(call, failure);
            outlet.pass(() => tellFailure(exchange, reader, answer));
          }
          if (isAnswered) return;
          // Closing the stream cancels a call only where there is no session.
          if (session && relayed.end === 'cut-off' && relayed.wasSent) cancel(exchange, outgoing, call);
          const ending = endingOf(relayed, isWrite);
          // A status of 200 says nothing of a call whose answer is missing.
          if (ending.code !== 'ok') return resolve(new Reported(ending));
          if (!session || !reader.isStream || reader.hasSkipped) return resolve(new Reported(UNKNOWN));
          // The client may fetch the rest of the stream with a GET, once it has seen this one end.
          outlet.release();
          const giveUp = (): void => resolve(new Reported(UNKNOWN));
          patience = setTimeout(giveUp, upstream.timeoutMs);
          cutoff.onAbort = giveUp;
        };
        void relay(exchange, outgoing, {
          cutoff,
          reader,
          isWrite,
          outlivesAgent: isWrite && session !== '',
        }).then(onEnd);
      }).finally(() => {
        stopWaiting?.();
        clearTimeout(patience);
      });
    };
  }
}

function sessionOf({ request }: Exchange): string {
  return headerOf(request.headers, 'mcp-session-id');
}

/** A client whose stream only broke would wait for its own timeout, or send the call again. */
function tellFailure({ response }: Exchange, reader: AnswerReader, answer: Message | undefined): void {
  if (!response.headersSent) answerJson(response, 200, answer);
  // The blank line ends whatever part of an event had passed.
  else if (reader.isOpenStream)
    response.end(answer && `\n\nevent: message\ndata: ${JSON.stringify(answer)}\n\n`);
  else response.destroy();
}

function cancel({ upstream, path }: Exchange, outgoing: Outgoing, call: GuardedRequest): void {
  const send = async (): Promise<void> => {
    const { headers, query, body } = withContent(outgoing, cancellationOf(call));
    const sent = { ...headers, ...upstream.held().headers };
    const answer = await upstream.pool.request({
      method: 'POST',
      path: upstream.target(path, query),
      headers: sent,
      body,
    });
    await answer.body.dump();
  };
  // The call is on record as unknown, whether or not the server hears this.
  send().catch(() => {});
}
