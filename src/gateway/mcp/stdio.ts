import { once } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { jsonOrText, valueAt } from '../../data.ts';
import { InputError } from '../../errors.ts';
import { Reported } from '../../guard/attempt.ts';
import type { Cutoff } from '../../guard/cutoff.ts';
import { RefusedError } from '../../guard/errors.ts';
import { type Child, startChild } from '../../pods/child.ts';
import { findProgram, missingProgram } from '../../pods/programs.ts';
import { TOKEN_VARIABLE } from '../access.ts';
import { Calls, type CallsOptions, type Send } from '../calls.ts';
import { GatewayError, refusalOf } from '../errors.ts';
import { jobOf } from '../job.ts';
import { cutOff, MAY_HAVE_LANDED, NO_EFFECT, UNKNOWN } from '../outcome.ts';
import { AwaitedAnswers } from './awaited.ts';
import { guardRequest } from './guarded.ts';
import { linesOf } from './lines.ts';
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

/** Over stdio there is one. */
const SESSION = '';
/** How long a server whose input has closed may take to answer what it was asked, and end. */
const LAST_ANSWERS_MS = 5000;

export interface StdioOptions extends CallsOptions {
  /** Starts the real server. */
  command: readonly string[];
  keyPlace: string | undefined;
  input: Readable;
  output: Writable;
  /** Settles when the gateway is told to stop. */
  stopping: Promise<unknown>;
}

/** Stands in for an MCP server that speaks over stdio, until either side ends. Gives the exit code. */
export async function serveStdio({ command, ...options }: StdioOptions): Promise<number> {
  const [program = ''] = command;
  if (!Calls.isReplay() && !findProgram(program, process.cwd()))
    throw new InputError(`The command ${missingProgram(program)}`);
  const calls = new Calls(options);
  const env = serverEnvironment();
  const server = calls.isReplay
    ? undefined
    : startChild(command, { env, stdio: ['pipe', 'pipe', 'inherit'] });
  const bridge = new Bridge(calls, server, options);
  const serverDone = server && bridge.carryAnswers(server);
  const agentDone = bridge.carryRequests().then(() => {
    server?.process.stdin?.end();
    return server && sleep(LAST_ANSWERS_MS, undefined, { ref: false });
  });
  await Promise.race([agentDone, options.stopping, ...(serverDone ? [serverDone] : [])]);
  const hasServerQuit = bridge.hasServerEnded && !options.input.readableEnded;
  await calls.close();
  const exit = await server?.stop();
  if (exit?.kind === 'exited') return exit.code;
  return hasServerQuit ? 1 : 0;
}

/** A server is somebody else's program, and has no use for Firebreak's address or tokens. */
export function serverEnvironment(): Record<string, string> {
  const own = new Set(['FIREBREAK_URL', 'FIREBREAK_TOKEN', TOKEN_VARIABLE]);
  return Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value]) =>
      value === undefined || own.has(name) ? [] : [[name, value]],
    ),
  );
}

class Bridge {
  hasServerEnded = false;
  readonly #calls: Calls;
  readonly #server: Child | undefined;
  readonly #options: Omit<StdioOptions, 'command'>;
  readonly #awaited = new AwaitedAnswers();
  /** Each settles when its request has been sent or refused. */
  readonly #open = new Set<Promise<void>>();
  readonly #onServerEnd = new Set<() => void>();
  /** For each call that has just been answered, when the guard will be done with it. */
  readonly #ending: Promise<unknown>[] = [];
  /** The gateway's own answers wait here while a long line of the server's is passing. */
  #behindLongLine: string[] | undefined;

  constructor(calls: Calls, server: Child | undefined, options: Omit<StdioOptions, 'command'>) {
    this.#calls = calls;
    this.#server = server;
    this.#options = options;
  }

  /** Settles when the agent has closed its end, and each of its requests has been sent or refused. */
  async carryRequests(): Promise<void> {
    for await (const { bytes, isWhole, isLast } of linesOf(this.#options.input, MAX_MESSAGE_BYTES)) {
      const text = isWhole ? bytes.toString().trim() : '';
      if (!isWhole && isLast) this.#answer(errorAnswer(null, INVALID_REQUEST, TOO_LARGE));
      if (text) this.#take(text);
      const input = this.#server?.process.stdin;
      if (input?.writableNeedDrain) await once(input, 'drain').catch(() => {});
    }
    await Promise.all(this.#open);
  }

  /** Settles when the server has closed its end. */
  async carryAnswers({ process: { stdout } }: Child): Promise<void> {
    const { output } = this.#options;
    for await (const { bytes, isWhole, isLast } of stdout ? linesOf(stdout, MAX_MESSAGE_BYTES) : []) {
      if (isWhole && !this.#awaited.isEmpty) this.#awaited.fromServer(SESSION, jsonOrText(bytes.toString()));
      // An agent that hears of a failure may try again at once, and must not meet its own claim.
      if (this.#ending.length > 0) await Promise.all(this.#ending.splice(0));
      const waiting = this.#behindLongLine ?? [];
      this.#behindLongLine = isLast ? undefined : waiting;
      output.write(bytes);
      if (isLast) for (const line of waiting) output.write(line);
      if (output.writableNeedDrain) await once(output, 'drain').catch(() => {});
    }
    this.hasServerEnded = true;
    for (const tell of this.#onServerEnd) tell();
  }

  #take(text: string): void {
    const incoming = readMessage(text);
    if (incoming.kind === 'invalid') return this.#answer(incoming.answer);
    if (incoming.kind === 'guarded') {
      const decided = new Promise<void>((onDecided) => void this.#guard(incoming.request, onDecided));
      this.#open.add(decided);
      return void decided.then(() => this.#open.delete(decided));
    }
    if (!this.#server) return this.#answer(unrecordedAnswer(incoming.message, this.#calls.mcpTools));
    this.#calls.notePrompt(jobOf({}, valueAt(incoming.message, 'params._meta')));
    this.#awaited.fromAgent(SESSION, incoming.message);
    this.#send(text);
  }

  async #guard(request: GuardedRequest, onDecided: () => void): Promise<void> {
    // A cancellation can overtake a call that waits for a lease.
    let isCancelled = false;
    const stopWatching = this.#awaited.expect(SESSION, request.id, () => (isCancelled = true));
    const sender =
      (text: string): Send =>
      async (cutoff) => {
        onDecided();
        return isCancelled
          ? new Reported(NO_EFFECT)
          : this.#call(request, text, cutoff, () => this.#ending.push(guarded.catch(() => {})));
      };
    const guarded = guardRequest(this.#calls, request, {
      headers: {},
      keyPlace: this.#options.keyPlace,
      sender,
    });
    try {
      this.#answer(await guarded);
    } finally {
      stopWatching();
      onDecided();
    }
  }

  #call(request: GuardedRequest, text: string, cutoff: Cutoff, onEnd: () => void): Promise<Reported> {
    const { tool } = request;
    const isWrite = tool !== undefined && this.#calls.isWrite(tool);
    if (this.hasServerEnded) {
      this.#answer(
        failureAnswer(
          request,
          new GatewayError(502, 'unreachable', 'The MCP server has ended. Nothing was sent.'),
        ),
      );
      return Promise.resolve(new Reported(NO_EFFECT));
    }
    return new Promise((resolve) => {
      const end = (reported: Reported, failure?: GatewayError): void => {
        stopWaiting();
        onEnd();
        this.#onServerEnd.delete(onServerEnd);
        if (failure) this.#answer(failureAnswer(request, failure));
        resolve(reported);
      };
      const onServerEnd = (): void => {
        const message = `The MCP server ended before it answered.${isWrite ? ` ${MAY_HAVE_LANDED}` : ''}`;
        end(new Reported(UNKNOWN), new GatewayError(502, 'unknown', message));
      };
      const stopWaiting = this.#awaited.expect(SESSION, request.id, (answer) =>
        end(
          answer === 'cancelled'
            ? new Reported(UNKNOWN)
            : reportOf(tool === undefined ? undefined : this.#calls.policyOf(tool), answer),
        ),
      );
      this.#onServerEnd.add(onServerEnd);
      cutoff.onAbort = () => {
        const reason = cutoff.reason instanceof RefusedError ? cutoff.reason : new RefusedError('halt');
        this.#send(cancellationOf(request));
        end(new Reported(UNKNOWN), isWrite ? cutOff(reason) : refusalOf(reason));
      };
      this.#send(text);
    });
  }

  /** Python's readers end a line at a carriage return too, and would see two messages where the gateway saw one. */
  #send(text: string): void {
    this.#server?.process.stdin?.write(`${text.replaceAll('\r', ' ')}\n`);
  }

  #answer(answer: Message | undefined): void {
    if (!answer) return;
    const line = `${JSON.stringify(answer)}\n`;
    if (this.#behindLongLine) this.#behindLongLine.push(line);
    else this.#options.output.write(line);
  }
}
