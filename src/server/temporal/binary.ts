import { readdirSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Project } from '../../config/project.ts';
import { InputError, NoAnswerError } from '../../errors.ts';
import { cachePath, fromCondaForge, install, type Installer } from '../../pods/install.ts';
import { findProgram, missingProgram } from '../../pods/programs.ts';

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
  const cached = cachePath('temporal');
  const found = findProgram('temporal', root) ?? findProgram(cached, root);
  if (found) return found;

  tell(`Installing Temporal's CLI in ${dirname(cached)}. This happens once.`);
  if (await install(cached, [withMicromamba, withSdk])) return cached;
  throw new NoAnswerError(
    "Temporal's CLI is not here and could not be installed. Run `brew install temporal` or `micromamba install -c conda-forge temporalio-cli`, or name it in FIREBREAK_TEMPORAL.",
  );
}

// It is one static file, so the rest of its package is not kept.
const withMicromamba: Installer = async (scratch) => {
  const prefix = await fromCondaForge('temporalio-cli', scratch);
  return prefix && realpathSync(join(prefix, 'bin', 'temporal'));
};

// The SDK downloads the CLI only as part of starting a server, so one is started and stopped.
const withSdk: Installer = async (scratch) => {
  const { TestWorkflowEnvironment } = await import('@temporalio/testing');
  const executable = { type: 'cached-download', downloadDir: scratch } as const;
  await (await TestWorkflowEnvironment.createLocal({ server: { executable } })).teardown();
  return readdirSync(scratch).map((file) => join(scratch, file))[0];
};
