import type { TraceEvent } from '../../policy/event.ts';
import { describeGap, gapsOf } from '../../policy/gaps.ts';
import { PSEUDONYM } from '../../policy/keyring.ts';
import { UNDECLARED } from '../../policy/lookup.ts';
import { askedBy, recordingOf } from './recording.ts';

export interface Replayability {
  /** What a replay needs and the trace lacks. With none, it can be replayed. */
  obstacles: string[];
  /** What was left out on purpose, and matters only if the agent uses it. */
  caveats: string[];
}

export function replayabilityOf(trace: readonly TraceEvent[]): Replayability {
  const { run, calls } = recordingOf(trace);
  const obstacles = new Set(gapsOf(trace).map((gap) => `Capture has a gap: ${describeGap(gap)}.`));
  const caveats = new Set<string>();
  if (calls.length === 0 && (!run || run.imported))
    obstacles.add('The trace holds no call to a model or a tool.');

  for (const path of run?.dropped ?? []) {
    if (path.startsWith('args.'))
      obstacles.add(`The run's input.${path.slice('args.'.length)} broke its type and was dropped.`);
  }
  if (run && run.undeclared_args > 0) caveats.add("The run's input lacks the fields that the policy drops.");

  if (PSEUDONYM.test(run?.prompt_version ?? ''))
    caveats.add(
      'The prompt version was stored as a pseudonym, which is all that an agent on another prompt gets.',
    );

  for (const [index, { kind, name, dropped, ...call }] of calls.entries()) {
    if (kind === 'model') {
      if (call.code === 'ok' && !call.wire && !call.imported)
        obstacles.add(
          `The answer of ${name} was not recorded in a format that the guard knows. Use \`guard.modelMiddleware()\` or \`guard.modelFetch()\`, or give \`guard.model\` a \`rebuild\`.`,
        );
      if (askedBy(calls, index).some((asked) => isHidden(asked.name)))
        obstacles.add('A model asked for a tool that the policy does not declare, so its name was not kept.');
    } else if (isHidden(name)) {
      caveats.add('Calls to undeclared tools were matched by name alone, and answered with nothing.');
    } else {
      for (const path of dropped) {
        obstacles.add(
          path.includes('.')
            ? `${name}: ${path} broke its type and was dropped.`
            : `${name}: the source did not record its ${path === 'args' ? 'arguments' : path}.`,
        );
      }
      if (call.stream) caveats.add(`${name} streamed its result, of which a replay yields one value.`);
      if (call.undeclared_args > 0)
        caveats.add(`Calls to ${name} were matched without the arguments that the policy drops.`);
      if (call.undeclared_result > 0 && call.code === 'ok')
        caveats.add(`Results of ${name} lack what the policy drops.`);
    }
  }
  return { obstacles: [...obstacles], caveats: [...caveats] };
}

function isHidden(name: string): boolean {
  return name === UNDECLARED || PSEUDONYM.test(name);
}
