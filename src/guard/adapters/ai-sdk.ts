import { buildAnswer, buildStream } from '../../models/wires.ts';
import { asDeclared } from '../attempt.ts';
import { streamOf } from '../streams/kinds.ts';
import { type Ask, eitherSignal } from './adapter.ts';

interface Params {
  prompt: object;
  abortSignal?: AbortSignal | undefined;
}

interface Streamed {
  stream: ReadableStream<unknown>;
}

/** Fits the Vercel AI SDK's `LanguageModelMiddleware`. It is spelled out so that the guard needs no SDK. */
export interface ModelMiddleware {
  readonly specificationVersion: 'v3';
  wrapGenerate: <P extends Params, Answer>(call: {
    params: P;
    model: { modelId: string; doGenerate(params: P): PromiseLike<Answer> };
  }) => Promise<Answer>;
  wrapStream: <P extends Params, Answer extends Streamed>(call: {
    params: P;
    model: { modelId: string; doStream(params: P): PromiseLike<Answer> };
  }) => Promise<Answer>;
}

export function modelMiddleware(ask: Ask): ModelMiddleware {
  // The SDK makes one prompt for each step, and passes it again when it retries.
  const tries = new WeakMap<object, number>();
  const retryOf = ({ prompt }: Params): number => {
    const retry = tries.get(prompt) ?? 0;
    tries.set(prompt, retry + 1);
    return retry;
  };
  return {
    specificationVersion: 'v3',
    wrapGenerate: ({ params, model }) =>
      ask(model.modelId, ({ signal }) => model.doGenerate(until(signal, params)), {
        retry: retryOf(params),
        wire: 'ai-sdk',
        build: buildAnswer,
      }),
    async wrapStream({ params, model }) {
      let answer: Streamed | undefined;
      const stream = await ask(
        model.modelId,
        async ({ signal }) => (answer = await model.doStream(until(signal, params))).stream,
        {
          retry: retryOf(params),
          wire: 'ai-sdk',
          build: (wire, decision) => streamOf('web', buildStream(wire, decision)),
        },
      );
      return asDeclared({ ...answer, stream });
    },
  };
}

function until<P extends Params>(halt: AbortSignal, params: P): P {
  return { ...params, abortSignal: eitherSignal(halt, params.abortSignal) };
}
