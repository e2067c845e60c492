export function kubeconfigOf(cluster: object, user: object) {
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'test', cluster }],
    users: [{ name: 'test', user }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    'current-context': 'test',
  });
}

export function configMap(name: string, data: Record<string, string>) {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data };
}

export function kubeSecret(name: string, texts: Record<string, string>) {
  const data = Object.fromEntries(
    Object.entries(texts).map(([key, text]) => [key, Buffer.from(text).toString('base64')]),
  );
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name }, data };
}

export const FLAGS_VOLUME = { name: 'flags', configMap: { name: 'flags' } };
export const FLAGS_MOUNT = { name: 'flags', mountPath: '/etc/flags' };

/** A Deployment of two pods. Unless told otherwise, it mounts the ConfigMap `flags` as it should. */
export function deployment(
  name: string,
  container: object = { volumeMounts: [FLAGS_MOUNT] },
  pod: object = {},
) {
  const labels = { app: name };
  const spec = {
    containers: [{ name: 'agent', image: 'agent', ...container }],
    volumes: [FLAGS_VOLUME],
    ...pod,
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: { replicas: 2, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  };
}
