import { fileURLToPath } from 'node:url';
import type { Metadata, TLSConfig } from '@temporalio/client';
import { loadClientConnectConfig } from '@temporalio/envconfig';
import type { Project } from '../../config/project.ts';
import { errorCode, InputError } from '../../errors.ts';

/** Where the build puts the bundled workflows. Bundling them at each start would cost two seconds. */
export const BUNDLE_FILE = fileURLToPath(new URL('../../../workflows/bundle.js', import.meta.url));

/** A default profile that was written for other work must not move a project's incidents there unasked. */
const OPT_IN = ['TEMPORAL_ADDRESS', 'TEMPORAL_PROFILE', 'TEMPORAL_CONFIG_FILE'];

/** The Temporal that a server or a worker talks to. All but `namespace` are options of a connection. */
export interface TemporalTarget {
  address: string;
  namespace: string;
  tls?: TLSConfig | boolean | null | undefined;
  apiKey?: string | undefined;
  metadata?: Metadata | undefined;
}

/** The cluster that Temporal's standard variables and profiles name, if they do. A drill never uses one. */
export function externalTemporal({ config }: Project): TemporalTarget | undefined {
  if (config.drill || !OPT_IN.some((name) => process.env[name])) return undefined;
  const { namespace = 'default', connectionOptions } = readSettings();
  const { address, tls, apiKey, metadata } = connectionOptions;
  if (!address) throw new InputError("Temporal's profile has no address. Add one, or set TEMPORAL_ADDRESS.");
  return { address, namespace, tls, apiKey, metadata };
}

function readSettings(): ReturnType<typeof loadClientConnectConfig> {
  try {
    return loadClientConnectConfig();
  } catch (error) {
    // The library's message can quote the file, which holds the API key.
    throw new InputError(
      `Temporal's settings cannot be read (${errorCode(error) ?? 'not valid'}). Check the profile, and each file that a TEMPORAL_ variable names.`,
    );
  }
}
