import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { startChild } from './child.ts';
import { findProgram } from './programs.ts';

const INSTALL_TIMEOUT_MS = 300_000;

/** Puts a file or a folder somewhere under `scratch`, and gives its path. */
export type Installer = (scratch: string) => Promise<string | undefined>;

/** Where Firebreak keeps a program that it has installed. */
export function cachePath(name: string): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'firebreak', name);
}

/** Tries each installer until one has made `target`, and says whether one has. */
export async function install(target: string, installers: readonly Installer[]): Promise<boolean> {
  mkdirSync(dirname(target), { recursive: true });
  for (const installer of installers) {
    const scratch = mkdtempSync(join(dirname(target), 'installing-'));
    try {
      // It appears whole or not at all, so processes that start together are safe.
      await installer(scratch)
        .then((made) => made && renameSync(made, target))
        .catch(() => {});
      if (existsSync(target)) return true;
    } finally {
      rmSync(scratch, { recursive: true, force: true });
    }
  }
  return false;
}

/** Installs a package of conda-forge's, if `micromamba` is on PATH, and gives the folder that has its `bin`. */
export async function fromCondaForge(name: string, scratch: string): Promise<string | undefined> {
  if (!findProgram('micromamba', scratch)) return undefined;
  const prefix = join(scratch, 'env');
  const argv = ['micromamba', 'create', '--yes', '--quiet', '--prefix', prefix, '--channel', 'conda-forge'];
  const ending = await startChild([...argv, name], { timeoutMs: INSTALL_TIMEOUT_MS }).ended;
  return ending.kind === 'exited' && ending.code === 0 ? prefix : undefined;
}
