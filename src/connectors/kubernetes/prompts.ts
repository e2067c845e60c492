import type { ConfigOf } from '../../config/connectors.ts';
import type { PromptStore, Declaration } from '../kinds.ts';
import { shelvedPrompts } from '../prompt-files.ts';
import { Cluster } from './cluster.ts';

/** A ConfigMap whose keys are named as prompt files are. */
export function kubernetesPrompts(
  config: ConfigOf<'kubernetes-prompts'>,
  declaration: Declaration,
): PromptStore {
  const cluster = new Cluster(config, declaration);
  const { configMap, restart } = config;
  const data = async (): Promise<Record<string, string>> =>
    (await cluster.get('ConfigMap', configMap)).data ?? {};
  return {
    ...shelvedPrompts(declaration.name, {
      names: async () => Object.keys(await data()),
      read: async (key) => (await data())[key] ?? '',
      async write(key, text) {
        await cluster.change('ConfigMap', configMap, () => ({ data: { [key]: text } }));
        await cluster.restart(restart, 'ConfigMap', configMap);
      },
    }),
    async checkAccess() {
      await cluster.checkMayChange('ConfigMap', configMap);
      await cluster.checkMayChange('Deployment', ...restart);
    },
  };
}
