import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { shownPath } from '../../config/files.ts';
import { loadProject } from '../../config/project.ts';
import { type DrillOptions, type DrillResult, runDrill } from '../../drills/drill.ts';
import { loadDrill } from '../../drills/load-drill.ts';
import { atEveryStep } from '../../drills/injector.ts';
import type { Invitation } from '../../drills/players.ts';
import { formatDuration, inert } from '../../wording.ts';
import { portOf } from '../flags.ts';
import { stepMark } from '../incidents/describe.ts';
import { hanging, wrappedRows } from '../incidents/fit.ts';
import { exitWhenFlushed, interrupted } from '../interrupt.ts';
import { columns, EXIT, type JsonFlag, mark, paint, print, tell } from '../output.ts';
import { showProgress } from './progress.ts';

/** Long enough for the shared screen to fetch the scorecard. */
const LINGER_MS = 3000;

interface DrillFlags extends JsonFlag {
  manual?: boolean;
  everyStep?: boolean;
  variant?: string;
  showOutput?: boolean;
  host: string;
  port: string;
}

export async function drill(name: string | undefined, flags: DrillFlags): Promise<void> {
  const port = portOf(flags.port);
  const loaded = loadDrill(loadProject(), name ?? 'data-leak', flags.variant);
  const planned = flags.everyStep ? { ...loaded, faults: atEveryStep(loaded) } : loaded;
  const stopping = new AbortController();
  const { signal } = stopping;
  void interrupted().then((code) => stopping.abort(code));

  const title = paint('bold', `Drill ${planned.name}`);
  tell(
    planned.description ? hanging(`${title}: `, inert(planned.description), process.stderr.columns) : title,
  );
  const progress = showProgress();
  progress.tell('Temporal, the server, the stubs and the pods are starting.');
  const options: DrillOptions = {
    ...progress,
    host: flags.host,
    port,
    signal,
    onOutput: flags.showOutput
      ? (pod, text) =>
          text
            .trimEnd()
            .split('\n')
            .forEach((line) => progress.tell(`${pod} | ${line}`))
      : undefined,
    manual: flags.manual
      ? { invite: (invitation) => welcome(invitation, signal), linger: () => sleep(LINGER_MS) }
      : undefined,
  };
  try {
    const result = await runDrill(planned, options).finally(() => progress.end());
    print(flags, result, () => describe(result));
    process.exitCode = signal.aborted ? Number(signal.reason) : EXIT[result.verdict];
  } catch (error) {
    if (!signal.aborted) throw error;
    tell('The drill was stopped before its alert. Nothing is left running.');
    process.exitCode = Number(signal.reason);
  }
  exitWhenFlushed();
}

async function welcome({ url, players, screenLink }: Invitation, signal: AbortSignal): Promise<void> {
  const lines = players.flatMap(({ name, teams, token, link }) => [
    '',
    `${paint('bold', name)} plays ${teams.join(' and ')}`,
    `  Console:  ${link}`,
    `  Terminal: export FIREBREAK_URL=${url} FIREBREAK_TOKEN=${token}`,
  ]);
  tell([...lines, '', `Shared screen: ${screenLink}`, ''].join('\n'));
  if (!process.stdin.isTTY) return;
  tell('Press Enter when everyone is ready.');
  const input = createInterface({ input: process.stdin, terminal: false });
  await once(input, 'line', { signal }).finally(() => input.close());
}

function describe({ name, verdict, steps, scorecard, report }: DrillResult): string[] {
  const stepRows = steps.map(({ id, owner, state, proof }) => [
    stepMark(state),
    id,
    owner,
    state,
    inert(proof ?? ''),
  ]);
  const scoreRows = scorecard.map((score) => [
    score.verdict ? mark(score.verdict) : ' ',
    score.name,
    score.value,
  ]);
  const reasons = scorecard.flatMap((score) =>
    score.why ? ['', hanging('  ', `${score.name}: ${inert(score.why)}`, process.stdout.columns)] : [],
  );
  return [
    '',
    ...wrappedRows(stepRows),
    '',
    ...columns(scoreRows, '  '),
    ...reasons,
    '',
    `${mark(verdict)} ${paint('bold', `${name}: ${verdict}`)} (${formatDuration(performance.now())})`,
    `Report: ${shownPath(report)}`,
  ];
}
