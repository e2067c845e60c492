import { shippedPlugins } from '../../builtins/index.ts';
import { loadProject } from '../../config/project.ts';
import { InputError } from '../../errors.ts';
import { listRunbooks } from '../../incidents/runbook-files.ts';
import { httpClient } from '../../server/http-client.ts';
import { startServer } from '../../server/serve.ts';
import { externalTemporal } from '../../server/temporal/target.ts';
import { portOf, wholeNumber } from '../flags.ts';
import { exitWhenFlushed, interrupted } from '../interrupt.ts';
import { type JsonFlag, print, tell } from '../output.ts';
import { describeLink } from './console.ts';

const EVERY_ADDRESS = new Set(['0.0.0.0', '::']);

export async function serve(
  flags: JsonFlag & { host: string; port: string; worker: boolean; temporalUi?: string },
): Promise<void> {
  const port = portOf(flags.port);
  const project = loadProject();
  const errors = listRunbooks(project, shippedPlugins(project)).flatMap(({ error, isShipped }) =>
    error && !isShipped ? [error.message] : [],
  );
  if (errors.length > 0) throw new InputError(errors.join('\n'));

  const temporalUi =
    flags.temporalUi === undefined ? undefined : wholeNumber(flags.temporalUi, '--temporal-ui', 1, 65_535);
  if (temporalUi !== undefined && externalTemporal(project))
    throw new InputError('--temporal-ui is for the embedded Temporal. Your cluster has a UI of its own.');

  const server = await startServer(project, { ...flags, port, temporalUi, tell });
  const stopping = interrupted();
  if (!externalTemporal(project))
    tell(
      "Temporal's dev server is running on a file in .firebreak/. That suits one machine, and is not for production.",
    );
  // Notices then link to the console, and it answers under the name that --host gave.
  if (!EVERY_ADDRESS.has(flags.host)) project.config.publicUrl ??= server.url;
  try {
    // The link signs in an administrator, and output that is not a terminal is somebody's log.
    const signIn = process.stdout.isTTY ? await httpClient(server)('POST session/links') : undefined;
    print(flags, { url: server.url, ...signIn }, () => [
      `Firebreak is ready at ${server.url}`,
      ...(temporalUi ? [`Temporal's UI is at http://127.0.0.1:${temporalUi}`] : []),
      signIn ? describeLink(signIn.link) : 'To sign in to the console, run `firebreak console`.',
    ]);
    await Promise.race([stopping, server.failure]);
  } finally {
    await server.stop();
  }
  exitWhenFlushed();
}
