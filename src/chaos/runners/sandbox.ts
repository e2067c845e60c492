import { spawnSync } from 'node:child_process';
import { withoutNetwork } from '../../pods/bubblewrap.ts';

// With process ids of their own, even children that left their group end with the worker. Some containers
// refuse a new /proc, and some the namespace itself.
const OWN_PROCESSES = [['--unshare-pid', '--proc', '/proc'], ['--unshare-pid']];

let flags: string[] | undefined;

/** A command that runs `argv` with no network, or nothing where bubblewrap is missing. */
export function sandboxed(argv: readonly string[]): string[] | undefined {
  const probe = withoutNetwork(['true']);
  if (!probe) return undefined;
  const at = probe.indexOf('--');
  flags ??=
    OWN_PROCESSES.find((more) => {
      const [program = '', ...args] = probe.toSpliced(at, 0, ...more);
      return spawnSync(program, args, { stdio: 'ignore' }).status === 0;
    }) ?? [];
  return withoutNetwork(argv)?.toSpliced(at, 0, ...flags);
}
