import { spawnSync } from 'node:child_process';

// The file system stays as it is. The new network namespace has a loopback device and nothing else.
const BUBBLEWRAP = ['bwrap', '--dev-bind', '/', '/', '--unshare-net', '--die-with-parent', '--'];

let works: boolean | undefined;

/** A command that runs `argv` with no network, or nothing where bubblewrap is missing or not allowed to. */
export function withoutNetwork(argv: readonly string[]): string[] | undefined {
  const [program = '', ...flags] = BUBBLEWRAP;
  works ??= spawnSync(program, [...flags, 'true'], { stdio: 'ignore' }).status === 0;
  return works ? [...BUBBLEWRAP, ...argv] : undefined;
}
