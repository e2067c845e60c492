import { createServer, type Socket } from 'node:net';
import { CleanUp } from '../clean-up.ts';
import { listen } from '../listen.ts';
import { filesOpenedWith, watchForStrays } from '../strays.ts';
import { connectHere, type Launch, LOOPBACK, type PodProcess, type Sandbox, startHere } from './sandbox.ts';
import { tcpSockets } from './tcp-table.ts';

/** Makes a command into one that can reach these ports of the loopback, and nothing else. */
export type Restrict = (argv: readonly string[], ports: readonly number[]) => string[];

/** A pod on this machine's network: under `sandbox-exec`, or with no seal at all. */
export class SharedSandbox implements Sandbox {
  readonly hasOwnNetwork = false;
  readonly isSealed: boolean;
  readonly pid = undefined;
  onLookup: Sandbox['onLookup'];
  readonly #restrict: Restrict | undefined;
  readonly #ports = new Set<number>();
  readonly #strays = watchForStrays();
  readonly #cleanUp = new CleanUp();

  constructor(restrict?: Restrict) {
    this.isSealed = restrict !== undefined;
    this.#restrict = restrict;
    this.#cleanUp.add(() => this.#strays.end());
  }

  async serve(_port: number, onConnection: (socket: Socket) => void): Promise<number> {
    const server = createServer({ noDelay: true }, (socket) => onConnection(this.#track(socket)));
    this.#cleanUp.add(() => server.close());
    const port = await listen(server, LOOPBACK, 0);
    this.#ports.add(port);
    return port;
  }

  async forward(_host: string, port: number): Promise<void> {
    this.#ports.add(port);
  }

  async connect(port: number): Promise<Socket | undefined> {
    // The job's own command calls this port too.
    this.#ports.add(port);
    const socket = await connectHere(port);
    return socket && this.#track(socket);
  }

  async openPorts(): Promise<number[]> {
    const open = new Set(filesOpenedWith(this.#strays.tag));
    return tcpSockets().flatMap(({ local, remote, inode }) =>
      remote === 0 && open.has(`socket:[${inode}]`) ? [local] : [],
    );
  }

  start(launch: Launch): PodProcess {
    const argv = this.#restrict?.(launch.argv, [...this.#ports]) ?? launch.argv;
    const child = startHere({ ...launch, argv, env: { ...launch.env, ...this.#strays.tag } });
    this.#cleanUp.add(() => child.stop('SIGKILL'));
    return child;
  }

  async wipe(): Promise<boolean> {
    await this.close();
    return false;
  }

  close(): Promise<void> {
    return this.#cleanUp.run();
  }

  #track(socket: Socket): Socket {
    this.#cleanUp.add(() => socket.destroy());
    return socket.on('error', () => {});
  }
}
