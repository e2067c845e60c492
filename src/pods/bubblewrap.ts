import { spawnSync } from 'node:child_process';

// The file system stays as it is. The new network namespace has a loopback device and nothing else.
const FLAGS = ['--dev-bind', '/', '/', '--unshare-net', '--die-with-parent'];

// With process ids of their own, even children that left their group end with the command. Some containers
// refuse a new /proc, and some the namespace itself.
const OWN_PROCESSES = [['--unshare-pid', '--proc', '/proc'], ['--unshare-pid'], []];

let prefix: string[] | null | undefined;

/** A command that runs `argv` with no network, or nothing where bubblewrap is missing or not allowed to. */
export function withoutNetwork(argv: readonly string[]): string[] | undefined {
  if (prefix === undefined)
    prefix = OWN_PROCESSES.map((more) => [...FLAGS, ...more, '--']).find(works) ?? null;
  return prefix ? ['bwrap', ...prefix, ...argv] : undefined;
}

function works(flags: string[]): boolean {
  return spawnSync('bwrap', [...flags, 'true'], { stdio: 'ignore' }).status === 0;
}
