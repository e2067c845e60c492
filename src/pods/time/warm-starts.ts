import { existsSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { z } from 'zod';
import { jsonOrText } from '../../data.ts';
import type { Launch, PodProcess, Sandbox } from '../sandbox/sandbox.ts';
import { ForkServer, type PythonCommand } from './fork-server.ts';

/** Of one program in one sandbox. */
const MAX_SERVERS = 3;

const Report = z.object({ modules: z.array(z.string()), changed: z.array(z.string()) });

interface Program {
  state: 'unknown' | 'learning' | 'known' | 'unfit';
  /** Its first fork writes here which libraries it loads. */
  reportFile: string;
  /** The variables that it sets for itself, perhaps before it imports a library that reads them. */
  changed: string[];
  servers: WeakMap<Sandbox, ForkServer[]>;
}

/** Starts a Python program by forking, where that makes no difference to it, and any other in the usual way. */
export class WarmStarts {
  readonly #folder: string;
  readonly #programs = new Map<string, Program>();

  constructor(folder: string) {
    this.#folder = folder;
  }

  get isUsed(): boolean {
    return [...this.#programs.values()].some(({ state }) => state === 'known');
  }

  forRun(): (sandbox: Sandbox, launch: Launch) => PodProcess {
    // Forks of one server share the seed of `hash`, and all that was drawn on import. Two pods of a run must not.
    const used = new Set<ForkServer>();
    return (sandbox, launch) => {
      const command = sandbox.hasOwnNetwork ? pythonCommandOf(launch.argv) : undefined;
      if (!command) return sandbox.start(launch);
      const program = this.#programOf(command, launch);
      if (program.state === 'unknown') return learn(program, sandbox, launch, command);
      const server = program.state === 'known' && serverFor(program, sandbox, launch, command, used);
      if (!server) return sandbox.start(launch);
      used.add(server);
      return onceStarted(
        server.ready.then((read) => {
          const isAlike = (name: string): boolean =>
            server.env[name] === launch.env[name] && !program.changed.includes(name);
          if (read?.every(isAlike) && !server.hasEnded) return server.fork(launch, command);
          program.state = 'unfit';
          server.close();
          return sandbox.start(launch);
        }),
      );
    };
  }

  #programOf({ interpreter, arguments: [first, second] }: PythonCommand, { cwd }: Launch): Program {
    const key = JSON.stringify([cwd, interpreter, first, first === '-m' && second]);
    const reportFile = join(this.#folder, `modules-${this.#programs.size}.json`);
    const program = this.#programs.get(key) ?? {
      state: 'unknown',
      reportFile,
      changed: [],
      servers: new WeakMap(),
    };
    this.#programs.set(key, program);
    return program;
  }
}

function pythonCommandOf(argv: readonly string[]): PythonCommand | undefined {
  const at = argv.findIndex((word, index) => index > 0 && !/^-[uBO]+$/.test(word));
  const first = argv[at] ?? '';
  if (!/^python[\d.]*$/.test(basename(argv[0] ?? '')) || !/^(-m|[^-].*\.py)$/.test(first)) return undefined;
  return { interpreter: argv.slice(0, at), arguments: argv.slice(at) };
}

/** Runs it under a server that has loaded nothing, to see what it loads. */
function learn(program: Program, sandbox: Sandbox, launch: Launch, command: PythonCommand): PodProcess {
  program.state = 'learning';
  const server = new ForkServer(sandbox, launch, command);
  const started = server.ready.then((read) =>
    read ? server.fork(launch, command, program.reportFile) : sandbox.start(launch),
  );
  const pod = onceStarted(started);
  const ended = pod.ended.finally(() => {
    server.close();
    const text = existsSync(program.reportFile) ? readFileSync(program.reportFile, 'utf8') : '';
    const { data: report } = Report.safeParse(jsonOrText(text));
    program.state = report ? 'known' : 'unfit';
    program.changed = report?.changed ?? [];
  });
  return { ...pod, ended };
}

function serverFor(
  program: Program,
  sandbox: Sandbox,
  launch: Launch,
  command: PythonCommand,
  used: ReadonlySet<ForkServer>,
): ForkServer | undefined {
  const servers = program.servers.get(sandbox)?.filter(({ hasEnded }) => !hasEnded) ?? [];
  const unused = servers.find((server) => !used.has(server));
  if (unused || servers.length === MAX_SERVERS) return unused;
  const server = new ForkServer(sandbox, launch, command, program.reportFile);
  program.servers.set(sandbox, [...servers, server]);
  return server;
}

/** Stands for a process that is about to start. What it is told meanwhile reaches it in order. */
function onceStarted(started: Promise<PodProcess>): PodProcess {
  return {
    ended: started.then(({ ended }) => ended),
    kill: () => void started.then((pod) => pod.kill()),
    stop: (signal, graceMs) => started.then((pod) => pod.stop(signal, graceMs)),
    freeze: () => started.then((pod) => pod.freeze()),
    thaw: () => void started.then((pod) => pod.thaw()),
    write: (text) => started.then((pod) => pod.write(text)),
  };
}
