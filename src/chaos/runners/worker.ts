import { join } from 'node:path';
import { shownPath } from '../../config/files.ts';
import { PACKAGE_ROOT } from '../../package-root.ts';
import { InputError, NoAnswerError } from '../../errors.ts';
import { type Child, type ChildOptions, startChild } from '../../pods/child.ts';
import { allowlistedEnvironment } from '../../pods/environment.ts';
import type { Seal } from '../../pods/sandbox/seal.ts';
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
// These let each pod have modules of its own.
const NODE_FLAGS = [
  '--experimental-vm-modules',
  '--experimental-import-meta-resolve',
  '--disable-warning=ExperimentalWarning',
];
const ARGV = [process.execPath, ...NODE_FLAGS, join(PACKAGE_ROOT, 'dist/src/chaos/runners/worker-main.js')];

/** A process that hosts a module's stubs and its agent, with no network where there is a seal. */
export class Worker {
  readonly #child: Child;
  readonly #waiting = new Map<number, (answer?: WorkerReply) => void>();
  #asked = 0;

  constructor({ showOutput }: WorkerSetup, seal: Seal | undefined) {
    const env = allowlistedEnvironment(NODE_SETTINGS);
    const stderr = showOutput || env.FIREBREAK_DEBUG ? 'inherit' : 'ignore';
    const options: ChildOptions = { env, stdio: ['ignore', 'ignore', stderr, 'ipc'] };
    this.#child = seal ? seal.start(ARGV, options) : startChild(ARGV, options);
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
  if (!('load' in request))
    return new NoAnswerError('The process that ran the agent died. Run again with --show-output to see why.');
  return new InputError(
    `${shownPath(request.load.source.file)}: loading it ended the process. If it is the agent, name the YAML scenario that runs it.`,
  );
}
