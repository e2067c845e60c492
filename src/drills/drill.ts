import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { filesUnder } from '../config/files.ts';
import { writableStatePath } from '../config/project-folder.ts';
import { isRepeated } from '../effects/repeats.ts';
import { NoAnswerError, safeMessage } from '../errors.ts';
import { toHtml } from '../incidents/report/html.ts';
import { postmortem } from '../incidents/report/postmortem.ts';
import type { StepView } from '../incidents/views.ts';
import { type Verdict, worstVerdict } from '../verdict.ts';
import { CleanUp } from '../pods/clean-up.ts';
import type { Drill } from './drill-file.ts';
import { type DrillListener, GameDay } from './game-day.ts';
import { type Invitation, invite } from './players.ts';
import { drillReport } from './report.ts';
import { responseTimes } from './response-times.ts';
import { scorecardOf } from './scorecard.ts';
import { setStage, type StageOptions } from './stage.ts';
import type { DrillFault, DrillStatus, Score } from '../server/drill-status.ts';

export interface DrillOptions extends DrillListener, Omit<StageOptions, 'onFailure' | 'tell'> {
  /** Stops the drill early. What has happened by then is still scored. */
  signal: AbortSignal;
  /** Has people play the owners. The outage begins when `invite` settles, and the server stops when `linger` does. */
  manual?: { invite(invitation: Invitation): Promise<void>; linger(): Promise<void> } | undefined;
}

export interface DrillResult {
  name: string;
  verdict: Verdict;
  incident: string;
  steps: Pick<StepView, 'id' | 'owner' | 'state' | 'proof'>[];
  faults: DrillFault[];
  scorecard: Score[];
  /** The path of the HTML report. */
  report: string;
  /** The drill's own project, in which `firebreak incident show` and the like still work. */
  folder: string;
}

/** Runs a drill to its end. Whatever happens, nothing that it started is left running. */
export async function runDrill(drill: Drill, options: DrillOptions): Promise<DrillResult> {
  const folder = newFolder(drill);
  const cleanUp = new CleanUp();
  const failing = new AbortController();
  const signal = AbortSignal.any([options.signal, failing.signal]);
  try {
    const stage = await setStage(drill, folder, cleanUp, {
      ...options,
      onFailure: (error) => failing.abort(error),
    });
    const day = new GameDay(drill, stage, options, signal);
    stage.server.services.drill = () => day.status;
    await day.warmUp();
    if (options.manual) await options.manual.invite(await invite(drill, stage));
    await day.causeOutage();
    const seen = day.observe(await day.respond(options.manual !== undefined));
    // Taken in the same turn, so that the chart has the very writes that are scored.
    const [{ status: last }, endedAt] = [day, Date.now()];
    failing.signal.throwIfAborted();
    if (!seen) throw new NoAnswerError('The drill opened no incident.');

    const { effects } = await stage.asAdmin('GET incidents/:id/effects', {
      params: { id: seen.incident.id },
    });
    const reviewedRepeats = effects.filter(({ repeat }) => isRepeated(repeat)).length;
    const document = await postmortem(stage.server.services, seen.incident.id);
    const { teams } = stage.project.config;
    const responses = options.manual ? responseTimes(last.turns, teams, endedAt) : [];
    const turns = last.turns.map((turn) => ({ ...turn, until: turn.until ?? endedAt }));
    const report = join(folder, 'report.html');
    const judge = (cleanUpFailure?: string): DrillStatus & Pick<DrillResult, 'scorecard' | 'verdict'> => {
      const copies = seen.copies && { ...seen.copies, inFirebreak: filesHolding(day.leaks, folder) };
      const scorecard = [...scorecardOf({ ...seen, copies, reviewedRepeats, cleanUpFailure }), ...responses];
      const verdict = worstVerdict(scorecard.flatMap((score) => score.verdict ?? []));
      return { ...last, turns, phase: 'over', scorecard, verdict, report };
    };
    if (options.manual) {
      await stage.deployment.stop();
      const shown = judge();
      stage.server.services.drill = () => shown;
      await options.manual.linger();
    }
    const status = judge(await cleanUp.run().then(() => undefined, safeMessage));
    writeFileSync(report, await toHtml(drillReport(status, drill.description, document)));
    const { name, verdict, faults, scorecard } = status;
    const steps = seen.incident.steps.map(({ id, owner, state, proof }) => ({ id, owner, state, proof }));
    return { name, verdict, incident: seen.incident.id, steps, faults, scorecard, report, folder };
  } finally {
    await cleanUp.run();
  }
}

function newFolder({ home, name }: Drill): string {
  const time = new Date().toISOString().slice(0, 19).replaceAll(/[-:]/g, '').replace('T', '-');
  const folder = mkdtempSync(writableStatePath(home, 'drills', `${name}-${time}-`));
  mkdirSync(join(folder, '.firebreak'), { mode: 0o700 });
  return folder;
}

/** Searches every byte that Firebreak and Temporal wrote. */
function filesHolding(texts: readonly string[], folder: string): string[] {
  return filesUnder(join(folder, '.firebreak'))
    .filter((file) => {
      const bytes = readFileSync(file);
      return texts.some((text) => bytes.includes(text));
    })
    .map((file) => relative(folder, file));
}
