import { defineConnector } from '../../../plugin/connector.ts';
import { manifestWarnings } from './flag-delivery.ts';
import { kubernetesPrompts } from './prompts.ts';
import { kubernetesSecret } from './secret.ts';
import { FlagSettings, PromptsSettings, ScaleSettings, SecretSettings } from './settings.ts';
import { kubernetesFlag, kubernetesScale } from './switches.ts';

export const KUBERNETES = [
  defineConnector({
    type: 'kubernetes-flag',
    settings: FlagSettings,
    switch: kubernetesFlag,
    check(flag, declaration, { live }) {
      if (flag.manifest) return manifestWarnings(flag, flag.manifest, declaration);
      const unchecked = `How pods get the halt flag of ${declaration.name} was not checked.`;
      return live ? [] : [`${unchecked} Give it a \`manifest\`, or add --live.`];
    },
  }),
  defineConnector({ type: 'kubernetes-scale', settings: ScaleSettings, switch: kubernetesScale }),
  defineConnector({ type: 'kubernetes-secret', settings: SecretSettings, secret: kubernetesSecret }),
  defineConnector({ type: 'kubernetes-prompts', settings: PromptsSettings, prompts: kubernetesPrompts }),
];
