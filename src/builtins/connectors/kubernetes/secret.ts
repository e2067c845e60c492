import { InputError } from '../../../errors.ts';
import { declared } from '../../../names.ts';
import type { SecretStore, Declaration } from '../../../plugin/kinds.ts';
import { Cluster } from './cluster.ts';
import type { SecretSettings } from './settings.ts';

/** One key of a Kubernetes Secret. */
export function kubernetesSecret(config: SecretSettings, declaration: Declaration): SecretStore {
  const cluster = new Cluster(config, declaration);
  const { secret, key, restart } = config;
  return {
    async read() {
      const { data = {} } = await cluster.get('Secret', secret);
      // A Secret that was made from a file or with `echo` ends in a newline.
      const credential = Buffer.from(declared(data, key) ?? '', 'base64')
        .toString()
        .trim();
      if (credential) return credential;
      throw new InputError(
        `${declaration.name} finds nothing under "${key}" in the Secret ${secret}. Check the key.`,
      );
    },
    write: (credential) =>
      cluster.change('Secret', secret, () => ({
        data: { [key]: Buffer.from(credential).toString('base64') },
      })),
    restartReaders: () => cluster.restart(restart, 'Secret', secret),
    async checkAccess() {
      await cluster.checkMayChange('Secret', secret);
      await cluster.checkMayChange('Deployment', ...restart);
    },
  };
}
