import type { AsyncLocalStorage } from 'node:async_hooks';
import { isWrite } from '../../policy/halt.ts';
import { asDeclared, type Attempt, perform } from '../attempt.ts';
import { Cutoff } from '../cutoff.ts';
import { codeOfError, RefusedError } from '../errors.ts';
import type { Scope } from '../scope.ts';
import { settle, settleStream, streamIn } from '../settle.ts';
import { Span } from '../trace.ts';
import type { Player } from './player.ts';

/** Makes attempts in a replay. It performs only the run's own body, unless live reads or a live model are asked for. */
export class Replayer {
  readonly #scopes: AsyncLocalStorage<Scope>;
  /** The runs that are being replayed now. */
  readonly #runs: Scope[] = [];

  constructor(scopes: AsyncLocalStorage<Scope>) {
    this.#scopes = scopes;
  }

  /** The latest run that this player is replaying or, with none given, that any is. */
  runOf(player: Player | undefined): Scope | undefined {
    return this.#runs.findLast((run) => !player || run.player === player);
  }

  async attempt<Result>(scope: Scope, player: Player, attempt: Attempt<Result>): Promise<Result> {
    const { trace, parent, isLiveRead } = scope;
    const { act } = attempt;
    if (isLiveRead && !isWrite(act)) return perform(attempt, attempt.call.args, new Cutoff());
    const call = trace.builder.begin(attempt.call, trace.job);
    const unrecorded = player.unrecordedRefusal(call);
    if (unrecorded) throw unrecorded;
    const span = new Span(trace, parent, call, attempt.retry);
    const inside = { ...scope, parent: span, isLiveRead: act.kind === 'tool' };
    const live = async (args: unknown): Promise<Result> =>
      this.#scopes.run(inside, perform, attempt, args, new Cutoff());
    try {
      if (isLiveRead) throw new RefusedError('replay-write');
      if (act.kind === 'run') this.#runs.push(inside);
      if (act.kind === 'model' && player.hasLiveModel)
        return settled(span, attempt, await live(attempt.call.args));
      const { ending, result, streamed, answer } = await player.play(call, { ...attempt, live });
      span.end(ending, result, answer);
      return asDeclared<Result>(streamed ?? result);
    } catch (error) {
      const refused = act.kind !== 'run' && error instanceof RefusedError ? error : undefined;
      span.end({ code: codeOfError(error, act), refused: refused?.refusal, earlier: refused?.earlier });
      throw error;
    } finally {
      if (act.kind === 'run') this.#runs.splice(this.#runs.indexOf(inside), 1);
    }
  }
}

/** Records a live model's answer as a live run would. */
function settled<Result>(span: Span, attempt: Attempt<Result>, answer: Result): Result {
  const kind = streamIn(attempt, answer);
  if (kind)
    return settleStream(span, attempt, answer, kind, {
      signal: new AbortController().signal,
      step: (next) => next(),
      stepNow: (next) => next(),
    });
  settle(span, attempt, answer);
  return answer;
}
