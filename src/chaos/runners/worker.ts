import { join } from 'node:path';
import { shownPath } from '../../config/files.ts';
import { PACKAGE_ROOT } from '../../config/shipped.ts';
import { InputError, NoAnswerError } from '../../errors.ts';
import { withoutNetwork } from '../../pods/bubblewrap.ts';
import { type Child, startChild } from '../../pods/child.ts';
import { allowlistedEnvironment } from '../../pods/environment.ts';
import { isModule } from '../scenario-module.ts';
import type { ScenarioSource } from '../scenario.ts';
import type { Schedule } from '../schedule.ts';
import type { ScenarioOutline, RunReport } from './runner.ts';

export interface WorkerSetup {
  source: ScenarioSource;
  scratch: string;
  showOutput?: boolean | undefined;
}

type Request = { load: WorkerSetup } | { schedule: Schedule };
export type WorkerRequest = Request & { id: number };

export interface WorkerReply {
  id: number;
  outline?: ScenarioOutline;
  report?: RunReport | undefined;
  mistake?: string;
}

const NODE_SETTINGS = ['NODE_OPTIONS', 'TMPDIR', 'FIREBREAK_DEBUG'];
const ARGV = [process.execPath, join(PACKAGE_ROOT, 'dist/src/chaos/runners/worker-main.js')];

/** A process that hosts a scenario's stubs and its agent, with no network where bubblewrap is installed. */
export class Worker {
  readonly isSandboxed: boolean;
  readonly #child: Child;
  readonly #waiting = new Map<number, (answer?: WorkerReply) => void>();
  #asked = 0;

  constructor({ source, showOutput }: WorkerSetup) {
    const sandbox = withoutNetwork(ARGV);
    // A module's agent runs in the worker itself. A command gets its own environment, from `passEnv`.
    const env = isModule(source.file) ? allowlistedEnvironment(NODE_SETTINGS) : process.env;
    const stderr = showOutput || env.FIREBREAK_DEBUG ? 'inherit' : 'ignore';
    this.isSandboxed = sandbox !== undefined;
    this.#child = startChild(sandbox ?? ARGV, { env, stdio: ['ignore', 'ignore', stderr, 'ipc'] });
    this.#child.process.on('message', (answer: WorkerReply) => this.#waiting.get(answer.id)?.(answer));
    void this.#child.ended.then(() => this.#waiting.forEach((settle) => settle()));
  }

  /** The worker's answer, or nothing if it gave none within `limitMs`. */
  ask(request: Request, limitMs?: number): Promise<WorkerReply | undefined> {
    const id = ++this.#asked;
    let timer: NodeJS.Timeout | undefined;
    return new Promise<WorkerReply | undefined>((resolve, reject) => {
      const died = (): void => reject(deathDuring(request));
      if (limitMs !== undefined) timer = setTimeout(() => resolve(undefined), limitMs);
      this.#waiting.set(id, (answer) => {
        if (!answer) died();
        else if (answer.mistake === undefined) resolve(answer);
        else reject(new InputError(answer.mistake));
      });
      this.#child.process.send({ ...request, id }, (error) => error && died());
    }).finally(() => {
      clearTimeout(timer);
      this.#waiting.delete(id);
    });
  }

  async close(): Promise<void> {
    await this.#child.stop('SIGKILL');
  }
}

function deathDuring(request: Request): Error {
  if (!('load' in request) || !isModule(request.load.source.file))
    return new NoAnswerError('The process that ran the agent died. Run again with --show-output to see why.');
  return new InputError(
    `${shownPath(request.load.source.file)}: loading it ended the process. If it is the agent, name the YAML scenario that runs it.`,
  );
}
