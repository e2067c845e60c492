import { realpathSync } from 'node:fs';
import { type Child, type ChildOptions, startChild } from '../child.ts';

/** macOS's seal. It gives no network of the pod's own, but keeps it to the ports that it is given. */
export class SandboxExec {
  readonly name = 'sandbox-exec';
  readonly #program: string;

  constructor(program: string) {
    this.#program = program;
  }

  /** A later rule wins. To deny `network-outbound` also denies Unix sockets, and so the resolver's. */
  restrict(argv: readonly string[], ports: readonly number[], writable?: string): string[] {
    const allowed = ports.map((port) => `(allow network-outbound (remote ip "localhost:${port}"))`);
    const profile = ['(version 1)', '(allow default)', '(deny network-outbound)', ...allowed];
    if (writable) {
      const folder = JSON.stringify(realpathSync(writable));
      profile.push('(deny file-write*)', `(allow file-write* (subpath ${folder}) (subpath "/dev"))`);
    }
    return [this.#program, '-p', profile.join('\n'), ...argv];
  }

  start(argv: readonly string[], options: ChildOptions): Child {
    return startChild(this.restrict(argv, []), options);
  }
}
