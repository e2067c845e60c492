import type { V1Pod } from '@kubernetes/client-node';
import { z } from 'zod';
import { InputError } from '../../../errors.ts';
import { jsonOrText } from '../../../data.ts';
import { sha256 } from '../../../digest.ts';
import { count } from '../../../wording.ts';
import type { Declaration, Switch } from '../../../plugin/kinds.ts';
import { Cluster, type ObjectKind, type Objects, type Patch } from './cluster.ts';
import { flagWarnings } from './flag-delivery.ts';
import type { FlagSettings, ScaleSettings } from './settings.ts';

const FLAG_ON = 'true';

/** Kept in an annotation, so that one patch changes the setting and notes what it was. */
const Halt = z.object({
  version: z.literal(1),
  holders: z.array(z.string()),
  before: z.union([z.string(), z.int(), z.null()]),
});
type Halt = z.infer<typeof Halt>;

/** One field of one object, and the value of it that halts. */
interface Setting<K extends ObjectKind> {
  kind: K;
  name: string;
  annotation: string;
  halted: Halt['before'];
  get(object: Objects[K]): Halt['before'];
  set(value: Halt['before']): Patch;
}

/** A key of a ConfigMap that says `true` during a halt. */
export function kubernetesFlag(config: FlagSettings, declaration: Declaration): Switch {
  const cluster = new Cluster(config, declaration);
  const { configMap, key, deployment } = config;
  const setting: Setting<'ConfigMap'> = {
    kind: 'ConfigMap',
    name: configMap,
    annotation: `firebreak/halt-${sha256(key).slice(0, 8)}`,
    halted: FLAG_ON,
    get: ({ data }) => data?.[key] ?? null,
    set: (value) => ({ data: { [key]: value } }),
  };
  return {
    effect: `Set "${key}" in the ConfigMap ${configMap}.`,
    deployment: deploymentOf(cluster, deployment),
    ...holding(cluster, setting),
    async read() {
      const object = await cluster.get('ConfigMap', configMap);
      const isOn = setting.get(object) === FLAG_ON;
      return {
        holders: haltOn(object, setting)?.holders ?? [],
        state: isOn ? 'signalled' : 'off',
        detail: `"${key}" is ${isOn ? 'set' : 'not set'} in the ConfigMap ${configMap}.`,
      };
    },
    async checkAccess() {
      await cluster.checkMayChange('ConfigMap', configMap);
      return flagWarnings(declaration.name, config, await cluster.get('Deployment', deployment));
    },
  };
}

/** Scales a Deployment to zero, and back to what it was. */
export function kubernetesScale(config: ScaleSettings, declaration: Declaration): Switch {
  const cluster = new Cluster(config, declaration);
  const { deployment } = config;
  const setting: Setting<'Deployment'> = {
    kind: 'Deployment',
    name: deployment,
    annotation: 'firebreak/halt',
    halted: 0,
    get: ({ spec }) => spec?.replicas ?? 1,
    set: (replicas) => ({ spec: { replicas } }),
  };
  return {
    effect: `Scale the Deployment ${deployment} to zero.`,
    deployment: deploymentOf(cluster, deployment),
    ...holding(cluster, setting),
    async read() {
      const object = await cluster.get('Deployment', deployment);
      const holders = haltOn(object, setting)?.holders ?? [];
      const scaled = `The Deployment ${deployment} is scaled to ${setting.get(object)}`;
      const left = (await runningPods(cluster, object)).length;
      if (setting.get(object) !== 0) return { holders, state: 'off', detail: `${scaled}.` };
      const isSeen = (object.status?.observedGeneration ?? 0) >= (object.metadata?.generation ?? 0);
      return left === 0 && isSeen
        ? { holders, state: 'stopped', detail: `${scaled}, and its pods are gone.` }
        : {
            holders,
            state: 'stopping',
            detail: `${scaled}, and is stopping with ${count(left, 'pod')} left.`,
          };
    },
    checkAccess: () => cluster.checkMayChange('Deployment', deployment),
  };
}

function deploymentOf(cluster: Cluster, name: string): Switch['deployment'] {
  return {
    name,
    async runningPods() {
      const pods = await runningPods(cluster, await cluster.get('Deployment', name));
      return pods.map(({ metadata }) => metadata?.name ?? '');
    },
  };
}

/** A pod that is terminating still runs. One that was evicted stays listed, and does not. */
async function runningPods(cluster: Cluster, deployment: Objects['Deployment']): Promise<V1Pod[]> {
  const pods = await cluster.pods(deployment.spec?.selector);
  return pods.filter(({ status }) => status?.phase !== 'Failed' && status?.phase !== 'Succeeded');
}

function holding<K extends ObjectKind>(
  cluster: Cluster,
  setting: Setting<K>,
): Pick<Switch, 'hold' | 'release'> {
  const noting = (halt: Halt | null): Patch => ({
    metadata: { annotations: { [setting.annotation]: halt && JSON.stringify(halt) } },
  });
  return {
    hold: (holder) =>
      cluster.change(setting.kind, setting.name, (object) => {
        const halt = haltOn(object, setting) ?? { version: 1, holders: [], before: setting.get(object) };
        return {
          ...setting.set(setting.halted),
          ...noting({ ...halt, holders: [...new Set([...halt.holders, holder])] }),
        };
      }),
    release: (holder) =>
      cluster.change(setting.kind, setting.name, (object) => {
        const halt = haltOn(object, setting);
        if (!halt?.holders.includes(holder)) return undefined;
        const holders = halt.holders.filter((other) => other !== holder);
        if (holders.length > 0) return noting({ ...halt, holders });
        // A value that somebody has set since is theirs to keep.
        return { ...(setting.get(object) === setting.halted && setting.set(halt.before)), ...noting(null) };
      }),
  };
}

function haltOn<K extends ObjectKind>(
  { metadata }: Objects[K],
  { kind, name, annotation }: Setting<K>,
): Halt | undefined {
  const text = metadata?.annotations?.[annotation];
  if (text === undefined) return undefined;
  const { data } = Halt.safeParse(jsonOrText(text));
  if (data) return data;
  throw new InputError(
    `The annotation ${annotation} of the ${kind} ${name} is not as Firebreak wrote it. Remove it.`,
  );
}
