import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PACKAGE_ROOT } from '../../package-root.ts';
import { sha256 } from '../../digest.ts';
import { cachePath } from '../install.ts';
import { findProgram } from '../programs.ts';

const SOURCE = join(PACKAGE_ROOT, 'src/pods/time/clock.c');
const COMPILE_LIMIT_MS = 60_000;

export type ClockLibrary = { file: string; why?: undefined } | { file?: undefined; why: string };

/** clock.c as a library to preload. It is compiled once, into Firebreak's cache. */
export function clockLibrary(): ClockLibrary {
  if (!existsSync(`/proc/self/task/${process.pid}/children`))
    return { why: 'This system does not show when a process is idle.' };
  const file = cachePath(`clock-${process.arch}-${sha256(readFileSync(SOURCE, 'utf8')).slice(0, 12)}.so`);
  if (existsSync(file)) return { file };
  const compiler = findProgram('cc', '/');
  if (!compiler) return { why: 'To shorten it, install a C compiler as `cc`.' };
  const draft = `${file}.${process.pid}`;
  try {
    mkdirSync(dirname(file), { recursive: true });
    const flags = ['-O1', '-U_FORTIFY_SOURCE', '-shared', '-fPIC', '-o', draft, SOURCE, '-ldl'];
    spawnSync(compiler, flags, { stdio: 'ignore', timeout: COMPILE_LIMIT_MS });
    renameSync(draft, file);
    return { file };
  } catch {
    return {
      why: `cc could not build the clock in ${dirname(file)}. It needs the headers of glibc 2.33 or later.`,
    };
  }
}
