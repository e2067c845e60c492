import { statSync } from 'node:fs';
import { readTextFile } from '../../config/files.ts';
import { observationOf } from '../../incidents/reconciling/reconcile.ts';
import { judge } from '../../proof.ts';
import { inert } from '../../wording.ts';
import { withApi } from '../api.ts';
import { EXIT, type JsonFlag, mark, print } from '../output.ts';

const MAX_EXPORT_MIB = 64;

export async function reconcile(
  id: string,
  flags: JsonFlag & { file?: string; tool?: string },
): Promise<void> {
  const body = { tool: flags.tool, ...(flags.file !== undefined && exportIn(flags.file)) };
  const answer = await withApi((api) => api('POST incidents/:id/reconciliations', { params: { id }, body }));
  print(flags, answer, () => [
    ...answer.tools.flatMap((tool) => observationOf({ tools: [tool], missing: [] }).detail || []).map(inert),
    ...answer.missing.map((sentence) => `${mark('inconclusive')} ${inert(sentence)}`),
    ...(answer.records === null ? [] : [`\`firebreak incident effects ${inert(id)}\` lists each write.`]),
  ]);
  process.exitCode = EXIT[judge('effect', observationOf(answer)).verdict];
}

function exportIn(path: string): { file: string; savedAt: number } {
  const file = readTextFile(path, MAX_EXPORT_MIB);
  const stats = statSync(path);
  return { file, savedAt: stats.isFile() ? Math.ceil(stats.mtimeMs) : Date.now() };
}
