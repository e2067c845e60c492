import { valueAt } from '../../data.ts';
import { UNDECLARED } from '../../policy/lookup.ts';
import type { Scope } from '../scope.ts';
import { Span, type Trace } from '../trace.ts';

/** The list that the SDK's `registerTelemetryIntegration` adds to. The SDK calls these whether or not telemetry is on. */
const INTEGRATIONS = 'AI_SDK_TELEMETRY_INTEGRATIONS';

/**
 * Notices a step of the Vercel AI SDK whose model call went around the guard, as `streamText` does under a middleware
 * that wraps only `doGenerate`. It is recorded as a call with no answer, so its trace is not taken for replayable.
 */
export class StepWatch {
  /** For each run, its steps under way, and how many of those have yet to make a guarded call. */
  readonly #steps = new WeakMap<Trace, { open: number; unguarded: number }>();
  readonly #scope: () => Scope | undefined;
  readonly #warn: (message: string) => void;
  #isWatching = false;

  constructor(scope: () => Scope | undefined, warn: (message: string) => void) {
    this.#scope = scope;
    this.#warn = warn;
  }

  start(): void {
    if (this.#isWatching) return;
    this.#isWatching = true;
    Reflect.set(globalThis, INTEGRATIONS, [...integrations(), this]);
  }

  stop(): void {
    if (!this.#isWatching) return;
    this.#isWatching = false;
    Reflect.set(
      globalThis,
      INTEGRATIONS,
      integrations().filter((other) => other !== this),
    );
  }

  onGuardedCall({ trace, parent }: Scope): void {
    const steps = parent?.call.rules.kind === 'run' ? this.#steps.get(trace) : undefined;
    if (steps && steps.unguarded > 0) steps.unguarded--;
  }

  // The SDK calls these two unbound.
  readonly onStepStart = (): void => {
    const trace = this.#runScope()?.trace;
    if (!trace) return;
    const { open = 0, unguarded = 0 } = this.#steps.get(trace) ?? {};
    this.#steps.set(trace, { open: open + 1, unguarded: unguarded + 1 });
  };

  readonly onStepFinish = (step: unknown): void => {
    const scope = this.#runScope();
    const steps = scope && this.#steps.get(scope.trace);
    if (!steps || steps.unguarded <= --steps.open) return;
    steps.unguarded--;
    this.#warn(
      'The Vercel AI SDK called a model around the guard, so the run cannot be replayed. Wrap the model with `guard.modelMiddleware()`.',
    );
    const { trace, parent } = scope;
    const id = valueAt(step, 'model.modelId');
    const call = trace.builder.begin(
      { kind: 'model', name: typeof id === 'string' ? id : UNDECLARED },
      trace.job,
    );
    new Span(trace, parent, call).end({ code: 'ok' }, undefined, {
      inputTokens: valueAt(step, 'usage.inputTokens'),
      outputTokens: valueAt(step, 'usage.outputTokens'),
    });
  };

  /** What happens inside a guarded call is not replayed, and needs no record of its own. */
  #runScope(): Scope | undefined {
    const scope = this.#scope();
    return scope?.parent?.call.rules.kind === 'run' && !scope.player ? scope : undefined;
  }
}

function integrations(): unknown[] {
  const list: unknown = Reflect.get(globalThis, INTEGRATIONS);
  return Array.isArray(list) ? list : [];
}
