import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, copyFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Project } from '../../config/project.ts';
import { InputError, NoAnswerError } from '../../errors.ts';
import { startChild } from '../../pods/child.ts';
import { findProgram, missingProgram } from '../../pods/programs.ts';

const INSTALL_TIMEOUT_MS = 300_000;

/** Puts Temporal's CLI somewhere under `scratch`, and gives its path. */
type Installer = (scratch: string) => Promise<string | undefined>;

/** Finds Temporal's CLI: the setting, PATH, Firebreak's cache. Failing those, installs it into that cache. */
export async function findTemporal({ root, config }: Project, tell: (line: string) => void): Promise<string> {
  const setting = process.env.FIREBREAK_TEMPORAL || config.temporal.binary;
  if (setting) {
    const named = findProgram(setting, root);
    if (named) return named;
    throw new InputError(
      `${process.env.FIREBREAK_TEMPORAL ? 'FIREBREAK_TEMPORAL' : 'temporal.binary'} ${missingProgram(setting)}`,
    );
  }
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'firebreak');
  const cached = join(cache, 'temporal');
  const found = findProgram('temporal', root) ?? findProgram(cached, root);
  if (found) return found;

  tell(`Installing Temporal's CLI in ${cache}. This happens once.`);
  mkdirSync(cache, { recursive: true });
  for (const install of [withMicromamba, withSdk]) {
    const scratch = mkdtempSync(join(cache, 'installing-'));
    try {
      const binary = await install(scratch).catch(() => undefined);
      if (!binary || !existsSync(binary)) continue;
      // It is one static file, and appears whole or not at all, so processes that start together are safe.
      copyFileSync(binary, join(scratch, 'whole'));
      renameSync(join(scratch, 'whole'), cached);
      return cached;
    } finally {
      rmSync(scratch, { recursive: true, force: true });
    }
  }
  throw new NoAnswerError(
    "Temporal's CLI is not here and could not be installed. Run `brew install temporal` or `micromamba install -c conda-forge temporalio-cli`, or name it in FIREBREAK_TEMPORAL.",
  );
}

const withMicromamba: Installer = async (scratch) => {
  if (!findProgram('micromamba', scratch)) return undefined;
  const prefix = join(scratch, 'env');
  const argv = [
    'micromamba',
    'create',
    '--yes',
    '--quiet',
    '--prefix',
    prefix,
    '--channel',
    'conda-forge',
    'temporalio-cli',
  ];
  await startChild(argv, { timeoutMs: INSTALL_TIMEOUT_MS }).ended;
  return join(prefix, 'bin', 'temporal');
};

// The SDK downloads the CLI only as part of starting a server, so one is started and stopped.
const withSdk: Installer = async (scratch) => {
  const { TestWorkflowEnvironment } = await import('@temporalio/testing');
  const executable = { type: 'cached-download', downloadDir: scratch } as const;
  await (await TestWorkflowEnvironment.createLocal({ server: { executable } })).teardown();
  return readdirSync(scratch).map((file) => join(scratch, file))[0];
};
