import { randomUUID } from 'node:crypto';
import type { Decision } from '../../models/wire.ts';
import { buildAnswer } from '../../models/wires.ts';
import type { Refusal, TraceEvent } from '../../policy/event.ts';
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
import { RecordedError, RefusedError } from '../errors.ts';
import { answerOf } from '../settle.ts';
import type { Ending } from '../trace.ts';
import { REFUSALS_KEPT } from '../turned-away.ts';
import { type LiveRead, LiveReader } from './live-reads.ts';
import type { ReplayPlan } from './plan.ts';
import { askedBy, callKey, type Recording, recordingOf } from './recording.ts';
import { land } from './sandbox.ts';
import { PROSE_STAND_IN, StandIns } from './stand-ins.ts';

/** Who is being replayed. */
export interface Cast {
  agent: string;
  policy: Policy;
  keyring: Keyring;
}

/** Where a replay's findings go. Each is handed over before the agent sees its outcome. */
export interface Latch {
  event: (event: TraceEvent) => void;
  liveRead: (read: LiveRead) => void;
}

interface Request {
  call: RawCall;
  live: (args: unknown) => Promise<unknown>;
  rebuild?: ((decision: Decision) => unknown) | undefined;
}

interface Reply {
  ending: Ending;
  result: unknown;
  answer?: RawAnswer;
}

/** Answers an agent's calls from a recording. A call that it cannot answer is refused, and never goes live. */
export class Player {
  readonly builder: EventBuilder;
  readonly emit: Latch['event'];
  readonly job: Job;
  readonly #plan: ReplayPlan;
  readonly #latch: Latch;
  readonly #recording: Recording;
  readonly #standIns = new StandIns();
  readonly #liveReader: LiveReader | undefined;
  /** For each distinct call, the indexes of its occurrences that are still to be played. */
  readonly #unplayed = new Map<string, number[]>();

  constructor(plan: ReplayPlan, latch: Latch, { agent, policy, keyring: own }: Cast) {
    // The recording may be older than a rotation. With no key at all, a throwaway one makes the lack show.
    const recorded = keyIdsIn(plan.recording);
    const keyring =
      own.isEmpty && recorded.size > 0 ? new Keyring([randomUUID()]) : own.writingWith(recorded);
    this.builder = new EventBuilder(policy, this.#standIns.over(keyring), agent);
    this.emit = latch.event;
    this.#plan = plan;
    this.#latch = latch;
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
  get #pinsVersions(): boolean {
    return this.#plan.liveModel === undefined;
  }

  /** The recorded prompt version. One that was stored as a pseudonym is known only if it is the agent's own. */
  promptVersion(own: string | undefined): string | undefined {
    const recorded = this.job.prompt_version;
    return !this.#pinsVersions || this.builder.version(own) === recorded ? own : recorded;
  }

  /** The model that the recording's next model call used. */
  get pinnedModel(): string | undefined {
    if (!this.#pinsVersions) return undefined;
    return this.#recording.calls[this.#unplayed.get('model')?.[0] ?? -1]?.name;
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
  unrecordedRefusal({ rules, args }: ProjectedCall): Refusal | undefined {
    const key = callKey({ ...rules, args: args.values });
    if (this.#unplayed.get(key)?.length !== 0) return undefined;
    const last = this.#recording.calls.filter((event) => callKey(event) === key).slice(-REFUSALS_KEPT);
    return last.length === REFUSALS_KEPT && last.every(({ refused }) => refused)
      ? last[0]?.refused
      : undefined;
  }

  /** The recorded result of the next such call, or its recorded failure, thrown. */
  async play({ rules, args }: ProjectedCall, request: Request): Promise<Reply> {
    const { run, calls } = this.#recording;
    if (rules.kind === 'run') {
      if (run?.refused) throw new RefusedError(run.refused);
      return { ending: { code: 'ok' }, result: await request.live(request.call.args) };
    }
    if (rules.kind === 'model' && this.#plan.liveModel) {
      const result = await request.live(request.call.args);
      return { ending: { code: 'ok' }, result, answer: answerOf(result, request.rebuild !== undefined) };
    }
    const index = this.#unplayed.get(callKey({ ...rules, args: args.values }))?.shift() ?? -1;
    const recorded = calls[index];
    if (recorded?.refused) throw new RefusedError(recorded.refused);
    const { sandbox } = this.#plan;
    if (rules.effect === 'write' && sandbox === undefined) throw new RefusedError('replay-write');
    if (!recorded) throw new RefusedError('replay-miss');

    // A timeout says nothing about what the tool answered then.
    if (rules.effect === 'read' && this.#liveReader && recorded.code !== 'timeout') {
      const asked = { args: request.call.args, undeclared: args.undeclared };
      this.#latch.liveRead(await this.#liveReader.compare(recorded, asked, request.live));
    }
    if (recorded.code !== 'ok' && !recorded.returned_failure) throw new RecordedError(recorded.code);
    if (rules.kind === 'model') return this.#decide(recorded, index, request.rebuild);

    const result = this.#standIns.for(rules.result, recorded.result);
    if (recorded.returned_failure)
      return {
        ending: { code: recorded.code, returned_failure: true },
        result: resultThatFails(rules.tool, result),
      };
    if (rules.effect === 'write' && sandbox !== undefined) land(sandbox, recorded);
    return { ending: { code: 'ok' }, result };
  }

  #decide(recorded: TraceEvent, index: number, rebuild: Request['rebuild']): Reply {
    const calls = askedBy(this.#recording.calls, index).map(({ name, event }, position) => ({
      id: `call_${index}_${position}`,
      name,
      args: this.#standIns.for(this.builder.rulesFor('tool', name).args, event?.args ?? {}),
    }));
    const decision = { model: recorded.model_version ?? recorded.name, calls, text: PROSE_STAND_IN };
    // An imported trace does not say how the agent talks to its model, so the commonest format is used.
    const wire = recorded.wire ?? (recorded.imported ? 'openai-chat' : undefined);
    const answer = { wire, model: recorded.model_version, asked: recorded.asked };
    if (rebuild) return { ending: { code: 'ok' }, result: rebuild(decision), answer };
    if (wire === undefined || wire === 'custom') throw new RefusedError('replay-miss');
    return { ending: { code: 'ok' }, result: buildAnswer(wire, decision), answer };
  }
}
