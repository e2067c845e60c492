import { type ChildProcess, spawn, type SpawnOptions } from 'node:child_process';
import { errorCode } from '../errors.ts';
import { MAX_TIMER_MS } from '../time.ts';
import { killGroupOnExit, reap, signalGroup } from './groups.ts';

export type Exit =
  | { kind: 'exited'; code: number }
  | { kind: 'killed' }
  | { kind: 'timed-out' }
  | { kind: 'not-started'; reason: string };

export type OnOutput = (text: string, stream: 'stdout' | 'stderr') => void;

export interface ChildOptions extends Pick<SpawnOptions, 'cwd' | 'env' | 'stdio'> {
  /** It is killed after this long. */
  timeoutMs?: number | undefined;
  /** Is handed what it prints, which is otherwise discarded. */
  onOutput?: OnOutput | undefined;
}

const STOP_GRACE_MS = 3000;
/** How long output may trail an exit. Only a process that left the group can hold the pipes open longer. */
const DRAIN_MS = 500;

/** A process that leads a group of its own. Signals reach all that it spawned, and none of that outlives it. */
export class Child {
  readonly process: ChildProcess;
  readonly ended: Promise<Exit>;
  readonly #timeoutMs: number | undefined;
  #deadline: NodeJS.Timeout | undefined;
  #isRunning: boolean;
  #isLate = false;

  /** @param process Spawned as `detached`, in this very turn. */
  constructor(process: ChildProcess, { timeoutMs, onOutput }: ChildOptions) {
    this.process = process;
    this.#timeoutMs = timeoutMs;
    this.#isRunning = process.pid !== undefined;
    if (process.pid !== undefined) killGroupOnExit(process.pid);
    process.stdin?.on('error', () => {});
    this.#startClock();
    const exit = new Promise<Exit>((settle) => {
      process.on('error', (error) => settle({ kind: 'not-started', reason: errorCode(error) ?? 'unknown' }));
      process.once('exit', (code) => {
        this.#isRunning = false;
        clearTimeout(this.#deadline);
        if (process.pid !== undefined) reap(process.pid);
        settle(code === null ? { kind: this.#isLate ? 'timed-out' : 'killed' } : { kind: 'exited', code });
      });
    });
    this.ended = onOutput ? readOutput(process, onOutput).then(() => exit) : exit;
  }

  get pid(): number | undefined {
    return this.process.pid;
  }

  /** Ends it at once, with no chance to clean up. */
  kill(): void {
    this.#signal('SIGKILL');
  }

  /** Asks it to end, kills it if it has not within the grace, and waits for the end. */
  stop(signal: NodeJS.Signals = 'SIGTERM', graceMs = STOP_GRACE_MS): Promise<Exit> {
    this.#signal(signal);
    const insist = setTimeout(() => this.kill(), graceMs);
    return this.ended.finally(() => clearTimeout(insist));
  }

  /** Writes to its standard input, if that is a pipe. */
  write(text: string): void {
    this.process.stdin?.write(text);
  }

  /** Stops it where it stands. Its time starts again when it is thawed. */
  freeze(): void {
    clearTimeout(this.#deadline);
    this.#signal('SIGSTOP');
  }

  thaw(): void {
    this.#startClock();
    this.#signal('SIGCONT');
  }

  #startClock(): void {
    clearTimeout(this.#deadline);
    if (!this.#isRunning || this.#timeoutMs === undefined) return;
    this.#deadline = setTimeout(
      () => {
        this.#isLate = true;
        this.kill();
      },
      Math.min(this.#timeoutMs, MAX_TIMER_MS),
    );
  }

  #signal(name: NodeJS.Signals): void {
    if (this.#isRunning && this.pid !== undefined) signalGroup(this.pid, name);
  }
}

/** Starts a program with no shell in between. */
export function startChild(argv: readonly string[], options: ChildOptions = {}): Child {
  const [program = '', ...args] = argv;
  const { timeoutMs: _timeoutMs, onOutput, ...how } = options;
  const output = onOutput ? 'pipe' : 'ignore';
  return new Child(
    spawn(program, args, { stdio: ['ignore', output, output], ...how, detached: true }),
    options,
  );
}

function readOutput(process: ChildProcess, onOutput: OnOutput): Promise<void> {
  const pipes = [process.stdout, process.stderr];
  for (const stream of ['stdout', 'stderr'] as const)
    process[stream]?.setEncoding('utf8').on('data', (text: string) => onOutput(text, stream));
  let drain: NodeJS.Timeout | undefined;
  process.once('exit', () => {
    drain = setTimeout(() => setImmediate(() => pipes.forEach((pipe) => pipe?.destroy())), DRAIN_MS);
  });
  return new Promise((closed) => process.once('close', () => closed(clearTimeout(drain))));
}
