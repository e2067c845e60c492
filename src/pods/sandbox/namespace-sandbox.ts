import { Socket as Datagrams } from 'node:dgram';
import { connect, Server, Socket } from 'node:net';
import { fileURLToPath } from 'node:url';
import { NoAnswerError } from '../../errors.ts';
import type { Child, Exit, OnOutput } from '../child.ts';
import type { Bubblewrap, FileView } from './bubblewrap.ts';
import { answerLookups } from './lookups.ts';
import { machineSockets } from './machine-sockets.ts';
import type { Answer, Question } from './messages.ts';
import type { Launch, PodProcess, Sandbox } from './sandbox.ts';

// The built file, even where this one is run from its source.
const HOST = fileURLToPath(import.meta.url).replace(
  /(dist\/)?(src\/pods\/sandbox)\/[\w-]+\.[jt]s$/,
  'dist/$2/host-main.js',
);

type Reply = Partial<Answer> & { handle?: unknown };

/** A network and a set of process ids that last for many pods, so that a pod costs no more than its own start. */
export class NamespaceSandbox implements Sandbox {
  readonly hasOwnNetwork = true;
  readonly isSealed = true;
  onLookup: Sandbox['onLookup'];
  readonly #host: Child;
  readonly #hidden: Set<string>;
  readonly #waiting = new Map<number, { settle(reply: Reply): void; onOutput?: OnOutput | undefined }>();
  readonly #listeners = new Map<number | 'lookups', Server | Datagrams>();
  readonly #handlers = new Map<number, (socket: Socket) => void>();
  readonly #connections = new Set<Socket>();
  #asked = 0;
  #accepted = 0;
  #hasEnded = false;

  static async open(bubblewrap: Bubblewrap, view: FileView): Promise<NamespaceSandbox | undefined> {
    const sandbox = new NamespaceSandbox(bubblewrap, view);
    const { handle } = await sandbox.#ask({ kind: 'listen-for-lookups' });
    if (!(handle instanceof Datagrams)) return sandbox.close().then(() => undefined);
    sandbox.#listeners.set('lookups', handle);
    answerLookups(handle, (name) => sandbox.onLookup?.(name));
    return sandbox;
  }

  private constructor(bubblewrap: Bubblewrap, view: FileView) {
    const sockets = machineSockets();
    this.#hidden = new Set(sockets.map(({ id }) => id));
    const stdio = ['ignore', 'ignore', process.env.FIREBREAK_DEBUG ? 'inherit' : 'ignore', 'ipc'] as const;
    const options = { cwd: '/', env: {}, stdio: [...stdio] };
    this.#host = bubblewrap.start([process.execPath, HOST], options, view, sockets);
    this.#host.process.on('message', (answer: Answer, handle) => {
      const waiting = this.#waiting.get(answer.id);
      if (answer.output) waiting?.onOutput?.(answer.output.text, answer.output.stream);
      else waiting?.settle({ ...answer, handle });
    });
    void this.#host.ended.then(() => {
      this.#hasEnded = true;
      for (const waiting of this.#waiting.values()) waiting.settle({});
    });
  }

  get pid(): number | undefined {
    return this.#host.pid;
  }

  /** Whether it hides every Unix socket that the machine has now. */
  get isUpToDate(): boolean {
    return !this.#hasEnded && machineSockets().every(({ id }) => this.#hidden.has(id));
  }

  async serve(port: number, onConnection: (socket: Socket) => void): Promise<number> {
    this.#handlers.set(port, onConnection);
    if (this.#listeners.has(port)) return port;
    const { handle, error = 'its host ended' } = await this.#ask({ kind: 'listen', port });
    if (!(handle instanceof Server))
      throw new NoAnswerError(`Cannot listen on port ${port} in the sandbox (${error}).`);
    this.#listeners.set(port, handle);
    handle.on('connection', (socket) => {
      this.#accepted++;
      const handler = this.#handlers.get(port);
      if (handler) handler(this.#track(socket).setNoDelay());
      else socket.resetAndDestroy();
    });
    return port;
  }

  async forward(host: string, port: number): Promise<void> {
    await this.serve(port, (inside) => {
      const outside = this.#track(connect({ host, port, allowHalfOpen: true, noDelay: true }));
      inside.allowHalfOpen = true;
      inside.on('error', () => outside.destroy()).pipe(outside);
      outside.on('error', () => inside.destroy()).pipe(inside);
    });
  }

  async connect(port: number): Promise<Socket | undefined> {
    const { handle } = await this.#ask({ kind: 'connect', port });
    return handle instanceof Socket ? this.#track(handle) : undefined;
  }

  async openPorts(): Promise<number[]> {
    return [...new Set((await this.#ask({ kind: 'open-ports' })).ports)];
  }

  start({ onOutput, ...launch }: Launch): PodProcess {
    const asked = this.#ask({ kind: 'start', launch, hasOutput: onOutput !== undefined }, onOutput);
    const process = this.#asked;
    const ended = asked.then(({ exit, error }): Exit => {
      return exit ?? (error ? { kind: 'not-started', reason: error } : { kind: 'killed' });
    });
    const stop: PodProcess['stop'] = (signal, graceMs) =>
      this.#ask({ kind: 'stop', process, signal, graceMs }).then(() => ended);
    return {
      ended,
      stop,
      kill: () => void stop('SIGKILL', 0),
      freeze: () => this.#ask({ kind: 'freeze', process }).then(() => {}),
      thaw: () => void this.#ask({ kind: 'thaw', process }),
      write: (text) => this.#ask({ kind: 'write', process, text }).then(() => {}),
    };
  }

  async wipe(): Promise<boolean> {
    const { isClean = false } = await this.#ask({ kind: 'wipe', accepted: this.#accepted });
    this.#handlers.clear();
    this.onLookup = undefined;
    return isClean;
  }

  async close(): Promise<void> {
    for (const listener of this.#listeners.values()) listener.close();
    this.#listeners.clear();
    for (const connection of this.#connections) connection.destroy();
    await this.#host.stop('SIGKILL');
  }

  /** Gives an empty reply if the host has ended. */
  #ask(question: Question, onOutput?: OnOutput): Promise<Reply> {
    const id = ++this.#asked;
    if (this.#hasEnded) return Promise.resolve({});
    return new Promise<Reply>((settle) => {
      this.#waiting.set(id, { settle, onOutput });
      this.#host.process.send({ ...question, id }, (error) => error && settle({}));
    }).finally(() => this.#waiting.delete(id));
  }

  #track(socket: Socket): Socket {
    this.#connections.add(socket);
    return socket.on('error', () => {}).once('close', () => this.#connections.delete(socket));
  }
}
