import { AsyncLocalStorage } from 'node:async_hooks';
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { digest } from '../../policy/digest.ts';
import { bySeq, TraceEvent } from '../../policy/event.ts';
import type { ProjectedCall } from '../../policy/event-builder.ts';
import type { StoredFields } from '../../policy/projection.ts';
import { RecordedError, RefusedError } from '../errors.ts';
import { standIns } from './stand-ins.ts';

export const ReplayPlan = z.object({
  recording: z.array(TraceEvent),
  /** The folder where writes land. Without one, they are refused. */
  sandbox: z.string().optional(),
});
export type ReplayPlan = z.infer<typeof ReplayPlan>;

/** Answers an agent's calls from a recording. No call that it is given can go live. */
export class ReplaySession {
  readonly emit: (event: TraceEvent) => void;
  readonly run: TraceEvent | undefined;
  readonly #sandbox: string | undefined;
  readonly #unplayed = new Map<string, TraceEvent[]>();

  constructor({ recording, sandbox }: ReplayPlan, emit: (event: TraceEvent) => void) {
    this.emit = emit;
    this.run = recording.find(({ kind }) => kind === 'run');
    this.#sandbox = sandbox;
    for (const event of recording.toSorted(bySeq)) {
      const key = matchKey(event, event.args);
      this.#unplayed.set(key, [...(this.#unplayed.get(key) ?? []), event]);
    }
  }

  /** The recorded result of the next such call, or its recorded failure, thrown. */
  answer(call: ProjectedCall): StoredFields {
    if (call.effect === 'write' && this.#sandbox === undefined) throw new RefusedError('replay-write');
    const key = matchKey(call, call.args.values);
    const recorded = call.kind === 'tool' ? this.#unplayed.get(key)?.shift() : undefined;
    if (!recorded) throw new RefusedError('replay-miss');
    if (recorded.refused) throw new RefusedError(recorded.refused);
    if (recorded.code !== 'ok') throw new RecordedError(recorded.code);
    if (call.effect === 'write' && this.#sandbox !== undefined) {
      // One file for each identity, in a folder for each recording: landing twice leaves one write.
      const namespace = join(this.#sandbox, recorded.trace_id);
      mkdirSync(namespace, { recursive: true, mode: 0o700 });
      writeFileSync(join(namespace, digest([call.name, recorded.identity ?? key])), '');
    }
    return standIns(recorded.result);
  }
}

function matchKey({ kind, name }: Pick<TraceEvent, 'kind' | 'name'>, args: StoredFields): string {
  return digest([kind, name, standIns(args)]);
}

/** The replay that the current function is part of. */
export const replayScope = new AsyncLocalStorage<ReplaySession>();

/** A command is replayed through a folder, which needs no network. This variable names it. */
export const REPLAY_VARIABLE = 'FIREBREAK_REPLAY';
export const PLAN_FILE = 'plan.json';
export const EVENTS_FILE = 'events.jsonl';

/** The replay that this whole process is part of. */
export function sessionOfProcess(): ReplaySession | undefined {
  const folder = process.env[REPLAY_VARIABLE];
  if (!folder) return undefined;
  const plan = ReplayPlan.parse(JSON.parse(readFileSync(join(folder, PLAN_FILE), 'utf8')));
  // Written before the agent sees the outcome, so that swallowing an error hides nothing.
  return new ReplaySession(plan, (event) =>
    appendFileSync(join(folder, EVENTS_FILE), `${JSON.stringify(event)}\n`),
  );
}
