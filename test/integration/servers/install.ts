import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, rmSync, statSync, symlinkSync, chmodSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { findProgram } from '../../../src/pods/programs.ts';

// Not under the home folder: where the tests run as root, PostgreSQL runs as nobody and must read its programs.
export const CACHE = join(tmpdir(), `firebreak-servers-${userInfo().uid}`);

/** The folder with these conda-forge packages' programs. They are installed the first time. */
export async function install(...packages: string[]) {
  mkdirSync(CACHE, { recursive: true, mode: 0o755 });
  if (statSync(CACHE).uid !== userInfo().uid) throw new Error(`${CACHE} belongs to another user.`);
  const link = join(CACHE, packages.join('+'));
  if (existsSync(link)) return join(link, 'bin');
  if (!findProgram('micromamba', CACHE)) {
    throw new Error(`Put micromamba on PATH. It installs ${packages.join(' and ')} from conda-forge.`);
  }

  // A conda prefix cannot be moved, so a link to it is what appears whole or not at all.
  const scratch = mkdtempSync(`${link}.`);
  chmodSync(scratch, 0o755);
  const prefix = join(scratch, 'env');
  try {
    const flags = ['--yes', '--quiet', '--override-channels', '--channel', 'conda-forge', '--prefix', prefix];
    await promisify(execFile)('micromamba', ['create', ...flags, ...packages]);
    symlinkSync(prefix, link);
  } catch (error) {
    rmSync(scratch, { recursive: true, force: true });
    if (!existsSync(link)) throw error;
  }
  return join(link, 'bin');
}
