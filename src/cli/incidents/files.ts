import { mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { shownPath, unwritable } from '../../config/files.ts';
import { findProject, statePath } from '../../config/project-folder.ts';
import { errorCode, InputError } from '../../errors.ts';
import { withApi } from '../api.ts';
import { type JsonFlag, print } from '../output.ts';

export function report(id: string, flags: JsonFlag & { out?: string }): Promise<void> {
  return withApi(async (api) => {
    const { markdown, html } = await api('GET incidents/:id/report', { params: { id } });
    const folder = flags.out ?? statePath(findProject(), 'reports');
    const files = { markdown: save(folder, id, 'md', markdown), html: save(folder, id, 'html', html) };
    print(flags, files, () => Object.values(files).map(shownPath));
  });
}

export async function evidence(id: string, flags: JsonFlag & { out: string }): Promise<void> {
  const answer = await withApi((api) => api('GET incidents/:id/evidence', { params: { id } }));
  const bundles = answer.evidence.map(({ agent, hash, bundle }) => ({
    agent,
    hash,
    file: save(flags.out, `${id}.${agent}`, 'json', bundle),
  }));
  print(flags, { bundles }, () =>
    bundles.length === 0
      ? 'The incident has no evidence. A `preserve-evidence` step stores it.'
      : bundles.map(({ hash, file }) => `${hash}  ${shownPath(file)}`),
  );
}

/** Never overwrites, since someone may have been editing the last draft. */
function save(folder: string, stem: string, extension: string, text: string): string {
  for (let copy = 1; ; copy++) {
    const file = resolve(join(folder, `${stem}${copy > 1 ? `-${copy}` : ''}.${extension}`));
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
    } catch (error) {
      throw new InputError(
        `${folder} cannot be made a folder (${errorCode(error)}). Choose another with --out.`,
      );
    }
    try {
      writeFileSync(file, text, { flag: 'wx', mode: 0o600 });
      return file;
    } catch (error) {
      if (errorCode(error) !== 'EEXIST') throw unwritable(file, error);
    }
  }
}
