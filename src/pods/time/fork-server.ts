import { join } from 'node:path';
import { z } from 'zod';
import { PACKAGE_ROOT } from '../../package-root.ts';
import { jsonOrText } from '../../data.ts';
import type { Exit } from '../child.ts';
import type { Launch, PodProcess, Sandbox } from '../sandbox/sandbox.ts';
import { CLOCK_VARIABLE } from './shortened-clock.ts';

const SCRIPT = join(PACKAGE_ROOT, 'src/pods/time/fork-server.py');

const News = z.union([
  z.object({ output: z.string(), stream: z.enum(['stdout', 'stderr']) }),
  z.object({ exit: z.int().nullable() }),
  z.object({ done: z.literal(true) }),
  z.object({ read: z.array(z.string()).nullable() }),
]);

/** A command that runs a Python script or module. */
export interface PythonCommand {
  /** With its flags. */
  interpreter: string[];
  /** The script, or `-m` and the module, and what follows. */
  arguments: string[];
}

/** Our side of fork-server.py, which stays in its sandbox from one pod to the next. */
export class ForkServer {
  /** The variables that its libraries read as they loaded. Nothing, if it cannot serve. */
  readonly ready: Promise<string[] | undefined>;
  readonly env: Record<string, string>;
  readonly #process: PodProcess;
  /** The exit of one fork may still be on its way when the next is ordered. */
  readonly #forks: { launch: Launch; end(exit: Exit): void }[] = [];
  readonly #orders: (() => void)[] = [];
  #onReady: (read: string[] | undefined) => void = () => {};
  #unread = '';
  hasEnded = false;

  /** @param modulesFile Lists the modules to load ahead. */
  constructor(sandbox: Sandbox, { cwd, env }: Launch, command: PythonCommand, modulesFile = '') {
    const { [CLOCK_VARIABLE]: _ofOneRun, ...lasting } = env;
    this.env = lasting;
    this.ready = new Promise((resolve) => (this.#onReady = resolve));
    this.#process = sandbox.start({
      argv: [...command.interpreter, SCRIPT, modulesFile, ...command.arguments.slice(0, 1)],
      cwd,
      env: lasting,
      hasInput: true,
      isResident: true,
      onOutput: (text, stream) => stream === 'stdout' && this.#hear(text),
    });
    void this.#process.ended.then(() => {
      this.hasEnded = true;
      this.#onReady(undefined);
      for (const fork of this.#forks.splice(0)) fork.end({ kind: 'killed' });
      for (const done of this.#orders.splice(0)) done();
    });
  }

  /** @param reportTo Where the fork writes which modules it loaded. */
  fork(launch: Launch, command: PythonCommand, reportTo?: string): PodProcess {
    let isOver = false;
    const ended = new Promise<Exit>((end) => this.#forks.push({ launch, end })).finally(
      () => (isOver = true),
    );
    const names = Object.keys({ ...this.env, ...launch.env });
    const changed = names.filter((name) => launch.env[name] !== this.env[name]);
    const env = Object.fromEntries(changed.map((name) => [name, launch.env[name] ?? null]));
    this.#send({ arguments: command.arguments, env, hasInput: launch.hasInput === true, reportTo });

    const order = async (what: object): Promise<void> => {
      if (isOver || this.hasEnded) return;
      this.#send(what);
      await new Promise<void>((done) => this.#orders.push(done));
    };
    return {
      ended,
      kill: () => void order({ signal: 'SIGKILL' }),
      stop(signal, graceMs) {
        void order({ signal });
        const insist = setTimeout(() => void order({ signal: 'SIGKILL' }), graceMs);
        return ended.finally(() => clearTimeout(insist));
      },
      freeze: () => order({ signal: 'SIGSTOP' }),
      thaw: () => void order({ signal: 'SIGCONT' }),
      write: (text) => order({ write: text }),
    };
  }

  close(): void {
    this.#process.kill();
  }

  #send(order: object): void {
    void this.#process.write(`${JSON.stringify(order)}\n`);
  }

  #hear(text: string): void {
    const lines = (this.#unread + text).split('\n');
    this.#unread = lines.pop() ?? '';
    for (const line of lines) {
      const { data: news } = News.safeParse(jsonOrText(line));
      // A library printed as it loaded, which a fork would not do again.
      if (!news) this.close();
      else if ('output' in news) this.#forks[0]?.launch.onOutput?.(news.output, news.stream);
      else if ('done' in news) this.#orders.shift()?.();
      else if ('read' in news) this.#onReady(news.read ?? undefined);
      else
        this.#forks
          .shift()
          ?.end(news.exit === null ? { kind: 'killed' } : { kind: 'exited', code: news.exit });
    }
  }
}
