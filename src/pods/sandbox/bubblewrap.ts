import { rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { InputError } from '../../errors.ts';
import { type Child, type ChildOptions, startChild } from '../child.ts';
import { cachePath, fromCondaForge, install } from '../install.ts';
import { findProgram, missingProgram } from '../programs.ts';
import { type MachineSocket, machineSockets } from './machine-sockets.ts';

/** Files that a sandbox sees in place of the machine's: the real path of each, and the file to show there. */
export type Overlays = Record<string, string>;

/** How a sandbox's file system differs from the machine's. */
export interface FileView {
  overlays?: Overlays;
  /** With this folder, it is the only one that can be written. */
  writable?: string | undefined;
}

// The new network has a loopback device and nothing else.
const FLAGS = ['--unshare-net', '--unshare-pid', '--die-with-parent'];
// Root keeps its rights over files, but not those to undo the seal. Others gain only the ports below 1024.
const RIGHTS =
  process.getuid?.() === 0
    ? ['--cap-drop', 'CAP_SYS_ADMIN', '--cap-drop', 'CAP_NET_ADMIN']
    : ['--unshare-user', '--cap-add', 'CAP_NET_BIND_SERVICE'];

/** Linux's seal. */
export class Bubblewrap {
  readonly name = 'bubblewrap';
  readonly #argv: string[];

  /** The ways to run it, best first. Some containers refuse a new /proc. */
  static waysOf(program: string): Bubblewrap[] {
    return [['--proc', '/proc'], []].map((more) => new Bubblewrap([program, ...FLAGS, ...RIGHTS, ...more]));
  }

  private constructor(argv: string[]) {
    this.#argv = argv;
  }

  /** Starts a command with a network of its own, and with a plain device in the place of each Unix socket. */
  start(
    argv: readonly string[],
    options: ChildOptions,
    { overlays = {}, writable }: FileView = {},
    sockets = machineSockets(),
  ): Child {
    const [program = '', ...flags] = this.#argv;
    const root = writable
      ? ['--ro-bind', '/', '/', '--dev-bind', '/dev', '/dev', '--bind', writable, writable]
      : ['--dev-bind', '/', '/'];
    const mounts = [
      ...sockets.flatMap(({ path }) => ['--ro-bind', '/dev/null', path]),
      ...Object.entries(overlays).flatMap(([path, file]) => ['--ro-bind', file, path]),
    ];
    const child = startChild([program, ...root, ...flags, ...mounts, '--', ...argv], options);
    const tidy = (): void => sockets.forEach(removePlaceholder);
    child.process.once('message', tidy).once('exit', tidy);
    return child;
  }
}

/** Where a socket has gone before it could be hidden, bubblewrap leaves an empty, read-only file. */
function removePlaceholder({ path }: MachineSocket): void {
  try {
    const stat = statSync(path);
    if (stat.isFile() && stat.size === 0 && (stat.mode & 0o222) === 0) rmSync(path);
  } catch {
    // There is none.
  }
}

/**
 * Finds bubblewrap: the setting, PATH, Firebreak's cache.
 * @param tell If it is given, a missing one is installed into that cache.
 */
export async function findBubblewrap(tell?: (line: string) => void): Promise<string | undefined> {
  const here = process.cwd();
  const setting = process.env.FIREBREAK_BWRAP;
  if (setting) {
    const named = findProgram(setting, here);
    if (named) return named;
    throw new InputError(`FIREBREAK_BWRAP ${missingProgram(setting)}`);
  }
  const folder = cachePath('bubblewrap');
  const cached = (): string | undefined => findProgram(join(folder, 'bin', 'bwrap'), here);
  const found = findProgram('bwrap', here) ?? cached();
  if (found || !tell || !findProgram('micromamba', here)) return found;
  tell(`Installing bubblewrap in ${dirname(folder)}. This happens once.`);
  await install(folder, [(scratch) => fromCondaForge('bubblewrap', scratch)]);
  return cached();
}
