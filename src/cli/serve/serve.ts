import { z } from 'zod';
import { parseOrThrow } from '../../config/problems.ts';
import { loadProject } from '../../config/project.ts';
import { InputError } from '../../errors.ts';
import { listRunbooks } from '../../incidents/runbook-files.ts';
import { startServer } from '../../server/serve.ts';
import { exitWhenFlushed, interrupted } from '../interrupt.ts';
import { type JsonFlag, print, tell } from '../output.ts';

const Port = z.coerce.number('must be a number').int().min(0).max(65_535);

export async function serve(
  flags: JsonFlag & { host: string; port: string; worker: boolean },
): Promise<void> {
  const port = parseOrThrow(Port, flags.port, '--port');
  const project = loadProject();
  const errors = listRunbooks(project).flatMap(({ error, isShipped }) =>
    error && !isShipped ? [error.message] : [],
  );
  if (errors.length > 0) throw new InputError(errors.join('\n'));

  const server = await startServer(project, { ...flags, port, tell });
  const stopping = interrupted();
  tell(
    "Temporal's dev server is running on a file in .firebreak/. That suits one machine, and is not for production.",
  );
  print(flags, { url: server.url }, () => `Firebreak is ready at ${server.url}`);
  try {
    await Promise.race([stopping, server.failure]);
  } finally {
    await server.stop();
  }
  exitWhenFlushed();
}
