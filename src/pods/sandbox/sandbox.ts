import { connect, type Socket } from 'node:net';
import { type Child, type Exit, type OnOutput, startChild } from '../child.ts';

export const LOOPBACK = '127.0.0.1';

/** A command, with all that it inherits. */
export interface Launch {
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  /** Its standard input stays open, for `write`. */
  hasInput?: boolean | undefined;
  /** It outlasts `wipe`, as a fork server must. Its children do not. */
  isResident?: boolean | undefined;
  onOutput?: OnOutput | undefined;
}

/** A process in a sandbox, with all that it spawns. */
export interface PodProcess {
  ended: Promise<Exit>;
  kill(): void;
  stop(signal: NodeJS.Signals, graceMs: number): Promise<Exit>;
  /** Settles once it has been stopped. */
  freeze(): Promise<void> | void;
  thaw(): void;
  /** Settles once the text is in its standard input. */
  write(text: string): Promise<void> | void;
}

/** Where a user's commands run, one pod at a time. */
export interface Sandbox {
  /** Its ports are its own, and every name leads to its loopback. Otherwise it is on this machine's network. */
  readonly hasOwnNetwork: boolean;
  readonly isSealed: boolean;
  /** The process that all of the pod's descend from, if there is one. */
  readonly pid: number | undefined;
  /** Told of each name that the pod looks up. */
  onLookup: ((name: string) => void) | undefined;
  /**
   * Hands over each connection that the pod makes to a port of its loopback, and gives that port.
   * On this machine's network, any free port is taken in place of the one that is asked for.
   */
  serve(port: number, onConnection: (socket: Socket) => void): Promise<number>;
  /** Lets the pod reach a server on this machine's loopback, at the same port. */
  forward(host: string, port: number): Promise<void>;
  /** A connection to one of the pod's own ports, if that is open. */
  connect(port: number): Promise<Socket | undefined>;
  /** The ports that the pod listens on, where that can be known. */
  openPorts(): Promise<number[]>;
  start(launch: Launch): PodProcess;
  /** Ends the pod, and says whether the sandbox is as good as new. */
  wipe(): Promise<boolean>;
  close(): Promise<void>;
}

/** Starts a command as a child of this process. */
export function startHere({ argv, hasInput, isResident: _isResident, ...options }: Launch): Child {
  const output = options.onOutput ? 'pipe' : 'ignore';
  return startChild(argv, { ...options, stdio: [hasInput ? 'pipe' : 'ignore', output, output] });
}

/** A connection to a port of this process's loopback, over IPv4 or IPv6. */
export async function connectHere(port: number, { isPaused = false } = {}): Promise<Socket | undefined> {
  return (await tryToConnect(LOOPBACK, port, isPaused)) ?? tryToConnect('::1', port, isPaused);
}

export function tryToConnect(host: string, port: number, isPaused = false): Promise<Socket | undefined> {
  return new Promise((resolve) => {
    const socket = connect({ host, port }, () => resolve(socket)).on('error', () => resolve(undefined));
    if (isPaused) socket.pause();
  });
}
