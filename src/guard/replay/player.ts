import { randomUUID } from 'node:crypto';
import type { RecordedDecision } from '../../models/wire.ts';
import { buildAnswer, buildStream } from '../../models/wires.ts';
import type { TraceEvent } from '../../policy/event.ts';
import {
  EventBuilder,
  type Job,
  type ProjectedCall,
  type RawAnswer,
  type RawCall,
} from '../../policy/event-builder.ts';
import { keyIdsIn, Keyring } from '../../policy/keyring.ts';
import type { Policy } from '../../policy/policy.ts';
import { resultThatFails } from '../../policy/returned-failure.ts';
import type { Adapter } from '../adapters/adapter.ts';
import { RecordedError, RefusedError } from '../errors.ts';
import { streamOf } from '../streams/kinds.ts';
import type { CallEnding } from '../trace.ts';
import { REFUSALS_KEPT } from '../recent-refusals.ts';
import { type LiveRead, LiveReader } from './live-reads.ts';
import type { ReplayPlan } from './plan.ts';
import { askedBy, callKey, type Recording, recordingOf } from './recording.ts';
import { writeToSandbox } from './sandbox.ts';
import { PROSE_STAND_IN, StandIns } from './stand-ins.ts';

/** Who is being replayed. */
export interface ReplayedAgent {
  agent: string;
  policy: Policy;
  keyring: Keyring;
}

/** Where a replay's findings go. Each is handed over before the agent sees its outcome. */
export interface ReplayOutput {
  event: (event: TraceEvent) => void;
  liveRead: (read: LiveRead) => void;
}

interface Request {
  call: RawCall;
  live: (args: unknown) => Promise<unknown>;
  rebuild?: ((decision: RecordedDecision) => unknown) | undefined;
  adapter?: Adapter | undefined;
  onRecorded?: (event: TraceEvent) => void;
}

interface PlayedCall {
  ending: CallEnding;
  result: unknown;
  /** What the agent is handed, if `result` was the last of a stream. */
  streamed?: unknown;
  answer?: RawAnswer;
}

/** Answers an agent's calls from a recording. A call that it cannot answer is refused, and never goes live. */
export class Player {
  readonly builder: EventBuilder;
  readonly emit: ReplayOutput['event'];
  readonly job: Job;
  readonly #plan: ReplayPlan;
  readonly #output: ReplayOutput;
  readonly #recording: Recording;
  readonly #standIns = new StandIns();
  readonly #liveReader: LiveReader | undefined;
  /** For each distinct call, the indexes of its occurrences that are still to be played. */
  readonly #unplayed = new Map<string, number[]>();

  constructor(plan: ReplayPlan, output: ReplayOutput, { agent, policy, keyring: own }: ReplayedAgent) {
    // The recording may be older than a rotation. With no key at all, a throwaway one makes the lack show.
    const recorded = keyIdsIn(plan.recording);
    const keyring =
      own.isEmpty && recorded.size > 0 ? new Keyring([randomUUID()]) : own.writingWith(recorded);
    this.builder = new EventBuilder(policy, this.#standIns.over(keyring), agent);
    this.emit = output.event;
    this.#plan = plan;
    this.#output = output;
    this.#recording = recordingOf(plan.recording);
    const { run, calls } = this.#recording;
    const promptVersion = plan.recording.find(({ prompt_version }) => prompt_version)?.prompt_version;
    this.job = { work_id: run?.work_id, prompt_version: run?.prompt_version ?? promptVersion };
    for (const event of run ? [run, ...calls] : calls) {
      const { args, result } = this.builder.rulesFor(event.kind, event.name);
      this.#standIns.note(args, event.args);
      this.#standIns.note(result, event.result);
    }
    for (const [index, event] of calls.entries()) {
      const key = callKey(event);
      const occurrences = this.#unplayed.get(key) ?? [];
      occurrences.push(index);
      this.#unplayed.set(key, occurrences);
    }
    if (plan.liveReads)
      this.#liveReader = new LiveReader(this.builder, this.#standIns, keyring, plan.recording);
  }

  /** With a live model, the agent's own prompt and model are what is under test. */
  get hasLiveModel(): boolean {
    return this.#plan.liveModel !== undefined;
  }

  get #nextModelCall(): TraceEvent | undefined {
    return this.#recording.calls[this.#unplayed.get('model')?.[0] ?? -1];
  }

  /** The recorded prompt version. One that was stored as a pseudonym is known only if it is the agent's own. */
  promptVersion(own: string | undefined): string | undefined {
    const recorded = this.job.prompt_version;
    return this.hasLiveModel || this.builder.version(own) === recorded ? own : recorded;
  }

  /** The model that the recording's next model call used. */
  get pinnedModel(): string | undefined {
    return this.hasLiveModel ? undefined : this.#nextModelCall?.name;
  }

  /** The recorded input, in place of the one that the agent brought. */
  input(own: unknown): unknown {
    if (this.#plan.liveModel) return this.#plan.liveModel.input;
    const { run } = this.#recording;
    const { args } = this.builder.rulesFor('run', '');
    this.#liveReader?.learn(args, own);
    return run ? this.#standIns.for(args, run.args) : own;
  }

  /** The refusal that this call still met after a long row of them, of which the guard recorded only some. */
  unrecordedRefusal({ rules, args }: ProjectedCall): RefusedError | undefined {
    const key = callKey({ ...rules, args: args.values });
    if (this.#unplayed.get(key)?.length !== 0) return undefined;
    const last = this.#recording.calls.filter((event) => callKey(event) === key).slice(-REFUSALS_KEPT);
    const isLongRow = last.length === REFUSALS_KEPT && last.every(({ refused }) => refused);
    return isLongRow && last[0]?.refused ? new RefusedError(last[0].refused, last[0].earlier) : undefined;
  }

  /** The recorded result of the next such call, or its recorded failure, thrown. */
  async play({ rules, args }: ProjectedCall, request: Request): Promise<PlayedCall> {
    const { run, calls } = this.#recording;
    if (rules.kind === 'run') {
      if (run?.refused) throw new RefusedError(run.refused);
      return { ending: { code: 'ok' }, result: await request.live(request.call.args) };
    }
    const index = this.#unplayed.get(callKey({ ...rules, args: args.values }))?.shift() ?? -1;
    const recorded = calls[index];
    if (recorded?.refused) throw new RefusedError(recorded.refused, recorded.earlier);
    const { sandbox } = this.#plan;
    if (rules.effect === 'write' && sandbox === undefined) throw new RefusedError('replay-write');
    if (!recorded) throw new RefusedError('replay-miss');
    request.onRecorded?.(recorded);

    // A timeout says nothing about what the tool answered then.
    if (rules.effect === 'read' && this.#liveReader && recorded.code !== 'timeout') {
      const asked = { args: request.call.args, undeclared: args.undeclared };
      this.#output.liveRead(await this.#liveReader.compare(recorded, asked, request.live));
    }
    const { code, returned_failure, stream } = recorded;
    // An event that names a stream ended with no error, though perhaps early.
    if (code !== 'ok' && !returned_failure && !stream)
      throw new RecordedError(code, this.#isRetryNext(rules.kind));
    const ending = { code, returned_failure, stream };
    if (rules.kind === 'model') return { ending, ...this.#decide(recorded, index, request) };

    const kept = this.#standIns.for(rules.result, recorded.result);
    const result = returned_failure ? resultThatFails(rules.tool, kept) : kept;
    if (code === 'ok' && rules.effect === 'write' && sandbox !== undefined) writeToSandbox(sandbox, recorded);
    if (!stream) return { ending, result };
    // A web or Node stream of which nothing was kept is most likely bytes, among which an empty object would not do.
    const isEmpty =
      (stream === 'web' || stream === 'node') &&
      !returned_failure &&
      Object.keys(recorded.result).length === 0;
    return { ending, result, streamed: streamOf(stream, isEmpty ? [] : [result]) };
  }

  #isRetryNext(kind: TraceEvent['kind']): boolean {
    return kind === 'model' && Boolean(this.#nextModelCall?.retry_count);
  }

  #decide(recorded: TraceEvent, index: number, { rebuild, adapter }: Request): Omit<PlayedCall, 'ending'> {
    const calls = askedBy(this.#recording.calls, index).map(({ name, event }, position) => ({
      id: `call_${index}_${position}`,
      name,
      args: this.#standIns.for(this.builder.rulesFor('tool', name).args, event?.args ?? {}),
    }));
    const decision = { model: recorded.model_version ?? recorded.name, calls, text: PROSE_STAND_IN };
    // An imported trace does not say how the agent talks to its model, so the commonest format is used.
    const wire = recorded.wire ?? (recorded.imported ? 'openai-chat' : undefined);
    const answer = { wire, model: recorded.model_version, asked: recorded.asked };
    if (rebuild) return { result: rebuild(decision), answer };
    if (wire === undefined) throw new RefusedError('replay-miss');
    const format = adapter?.wire ?? wire;
    if (format === 'custom' || (format === 'text' && adapter)) throw new RefusedError('replay-miss');
    if (format === 'text') return { result: decision.text, answer };
    if (adapter) return { result: adapter.build(format, decision), answer };
    const { stream } = recorded;
    return {
      result: stream ? streamOf(stream, buildStream(format, decision)) : buildAnswer(format, decision),
      answer,
    };
  }
}
