import { Reported } from '../../guard/attempt.ts';
import { NOT_CAPTURED } from '../../policy/event-builder.ts';
import { rulesIn } from '../../policy/fails-when.ts';
import type { ToolPolicy } from '../../policy/policy.ts';
import { codeOfResult } from '../../policy/returned-failure.ts';
import { AnswerReader } from '../answer-reader.ts';
import { MAX_READ_BYTES, receive } from '../bodies.ts';
import type { Calls, Played, Send } from '../calls.ts';
import { answerError, answerFailure, answerJson, GatewayError } from '../errors.ts';
import { jobOf } from '../job.ts';
import { endingOf, failureOf } from '../outcome.ts';
import type { Exchange, Outgoing } from '../exchange.ts';
import { relay } from '../relay.ts';
import type { Upstream } from '../upstream.ts';
import { argumentsOf, sourcesOf } from './arguments.ts';
import { KeyPlace } from './key-place.ts';
import { methodsOf, type Route, Routes } from './routes.ts';

const READ_METHODS = new Set(['GET', 'HEAD', 'OPTIONS']);
/** Text that begins so is a web page, or JSON that could not be parsed. */
const PAGE_OR_BROKEN_JSON = /^\s*(<!doctype html|<html|\{\s*")/i;

/** An HTTP service as an agent's tools. */
export class HttpTools {
  readonly #calls: Calls;
  readonly #routes: Routes;
  readonly #keyPlace: KeyPlace;

  constructor(calls: Calls, { config }: Upstream) {
    this.#calls = calls;
    this.#routes = new Routes(config.routes);
    this.#keyPlace = new KeyPlace(config.idempotency?.key);
  }

  /** Of two routes that an override header could mean, the write counts. */
  routeOf(exchange: Exchange): Route | undefined {
    const found = methodsOf(exchange).map((method) => this.#routes.find(method, exchange.path));
    const write = found.find((route) => route && this.#calls.isWrite(route.tool));
    return write ?? (found.includes(undefined) ? undefined : found[0]);
  }

  async handle(exchange: Exchange): Promise<void> {
    const route = this.routeOf(exchange);
    const played = await (route ? this.#callNamed(exchange, route) : this.#callUnnamed(exchange));
    if (played) answerAsRecorded(exchange, played);
  }

  async #callNamed(exchange: Exchange, { tool: name, params }: Route): Promise<Played | undefined> {
    const calls = this.#calls;
    const job = jobOf(exchange.request.headers);
    const policy = calls.policyOf(name);
    const received = await receive(exchange, MAX_READ_BYTES);
    const sources = await sourcesOf(policy, params, received);
    const ownKey = this.#keyPlace.take(received, sources);
    // With no `identity` every argument counts, and so do those that could not be read.
    const args = received.content || policy?.identity ? argumentsOf(sources) : NOT_CAPTURED;
    const key = calls.keyFor(job, name, args, ownKey);
    const outgoing = key && key !== ownKey ? this.#keyPlace.put(received, key) : received;
    return calls.tool(job, { name, args, key }, sender(exchange, outgoing, calls.isWrite(name), policy));
  }

  async #callUnnamed(exchange: Exchange): Promise<Played | undefined> {
    const { upstream, request, path } = exchange;
    const job = jobOf(request.headers);
    const outgoing = await receive(exchange, 0);
    if (methodsOf(exchange).every((method) => READ_METHODS.has(method)))
      return this.#calls.read(job, sender(exchange, outgoing, false));
    // The path could hold anything, so it is stored as a pseudonym and not logged.
    this.#calls.warn(
      `A ${request.method} to ${upstream.name} is not among its \`routes\`, so it counts as a write, gets no idempotency key, and none of its fields is kept.`,
    );
    const name = `${upstream.name} ${request.method} ${path}`;
    return this.#calls.tool(job, { name, args: undefined }, sender(exchange, outgoing, true));
  }
}

function sender(exchange: Exchange, outgoing: Outgoing, isWrite: boolean, policy?: ToolPolicy): Send {
  return async (cutoff) => {
    let result: unknown;
    const reader = policy && new AnswerReader(MAX_READ_BYTES, (data) => (result = data));
    const relayed = await relay(exchange, outgoing, { cutoff, reader, isWrite, outlivesAgent: isWrite });
    if (relayed.end !== 'whole') answerFailure(exchange, failureOf(exchange.upstream, relayed, isWrite));
    const ending = endingOf(relayed, isWrite);
    if (reader?.hasSkipped && policy) {
      // Only the answer could have told a failure from a success.
      if (policy.failsWhen && ending.code === 'ok') return new Reported({ ...ending, code: 'timeout' });
      return new Reported(ending, Object.keys(policy.result).length > 0 ? NOT_CAPTURED : undefined);
    }
    if (ending.code !== 'ok') return new Reported(ending, result);
    const code = codeOfResult(policy, result);
    if (code !== 'ok') return new Reported({ ...ending, code, returned_failure: true }, result);
    // With no `returned_failure`, a write counts as one that may have landed.
    return new Reported(
      policy && isNonsense(policy, result) ? { ...ending, code: 'failed' } : ending,
      result,
    );
  };
}

/** Whether the policy looks for fields in an answer that can have none, such as a proxy's sign-in page. */
function isNonsense({ result: kept, failsWhen }: ToolPolicy, result: unknown): boolean {
  if (typeof result !== 'string' || !PAGE_OR_BROKEN_JSON.test(result)) return false;
  return (
    Object.keys(kept).some((name) => name !== '$value') || rulesIn(failsWhen).some((rule) => 'field' in rule)
  );
}

/** The recorded status, with what the policy kept of the answer. */
export function answerAsRecorded({ response }: Exchange, { event, value }: Played): void {
  const { code, http_status: status = code === 'ok' ? 200 : code === 'timeout' ? 504 : 502 } = event;
  if (value === undefined)
    answerError(
      response,
      new GatewayError(status < 300 ? 502 : status, code, `The recorded call ended as "${code}".`),
    );
  else if (typeof value === 'string')
    response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8' }).end(value);
  else answerJson(response, status, value);
}
