import { valueAt } from '../../../data.ts';
import type { PromptStore, Declaration } from '../../../plugin/kinds.ts';
import { promptsInTexts } from '../prompt-files.ts';
import { Cluster } from './cluster.ts';
import type { PromptsSettings } from './settings.ts';

/** A ConfigMap whose keys are named as prompt files are. */
export function kubernetesPrompts(config: PromptsSettings, declaration: Declaration): PromptStore {
  const cluster = new Cluster(config, declaration);
  const { configMap, restart } = config;
  const data = async (): Promise<Record<string, string>> =>
    (await cluster.get('ConfigMap', configMap)).data ?? {};
  return {
    ...promptsInTexts(declaration.name, {
      names: async () => Object.keys(await data()),
      read: async (key) => (await data())[key] ?? '',
      // The API dates each manager's last change, and says which keys that manager owns.
      async changedAt(key) {
        const { managedFields = [] } = (await cluster.get('ConfigMap', configMap)).metadata ?? {};
        const owners = managedFields.filter(({ fieldsV1 }) =>
          Object.hasOwn(Object(valueAt(fieldsV1, 'f:data')), `f:${key}`),
        );
        return owners.flatMap(({ time }) => time?.getTime() ?? []).toSorted((a, b) => b - a)[0];
      },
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
