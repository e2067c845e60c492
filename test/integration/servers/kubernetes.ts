import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CoreV1Api, KubeConfig, KubernetesObjectApi, RbacAuthorizationV1Api } from '@kubernetes/client-node';
import { CleanUp } from '../../../src/pods/clean-up.ts';
import { kubeconfigOf } from '../../connectors/kubernetes-objects.ts';
import { dataFolder, freePort, LOOPBACK, startDaemon } from './daemon.ts';
import { install } from './install.ts';

/** The rights that docs/connectors.md says the Kubernetes connectors need, and no others. */
const RULES = [
  { apiGroups: [''], resources: ['configmaps', 'secrets'], verbs: ['get', 'patch'] },
  { apiGroups: ['apps'], resources: ['deployments'], verbs: ['get', 'patch'] },
  { apiGroups: [''], resources: ['pods'], verbs: ['list'] },
];

/** A real API server with etcd, and the controllers that make and delete pods. With no node, pods stay Pending. */
export async function startKubernetes() {
  const bin = await install('kubernetes-server', 'etcd');
  const cleanUp = new CleanUp();
  const start = async (program: string, flags: Record<string, string | number | boolean>, options) => {
    const argv = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    cleanUp.add((await startDaemon([join(bin, program), ...argv], options)).stop);
  };

  const [etcd, peer] = [`http://${LOOPBACK}:${await freePort()}`, `http://${LOOPBACK}:${await freePort()}`];
  await start(
    'etcd',
    {
      'data-dir': 'data',
      'listen-client-urls': etcd,
      'advertise-client-urls': etcd,
      'listen-peer-urls': peer,
      'initial-advertise-peer-urls': peer,
      'initial-cluster': `default=${peer}`,
    },
    { folder: dataFolder('etcd'), isReady: async () => (await fetch(`${etcd}/health`)).ok },
  );

  const folder = dataFolder('kubernetes');
  const port = await freePort();
  const [admin, firebreak] = ['admin', 'firebreak'].map((user) => {
    const token = randomBytes(12).toString('hex');
    const groups = user === 'admin' ? 'system:masters' : 'responders';
    writeFileSync(join(folder, 'tokens.csv'), `${token},${user},${user},${groups}\n`, { flag: 'a' });
    writeFileSync(join(folder, `${user}.token`), token);
    const cluster = {
      server: `https://${LOOPBACK}:${port}`,
      'certificate-authority': join(folder, 'apiserver.crt'),
    };
    // Firebreak's token comes from a file, as a service account's does in a pod.
    const login = user === 'admin' ? { token } : { 'token-file': join(folder, `${user}.token`) };
    writeFileSync(join(folder, user), kubeconfigOf(cluster, login));
    return join(folder, user);
  });
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  writeFileSync(join(folder, 'accounts.key'), privateKey.export({ type: 'sec1', format: 'pem' }));
  const kube = new KubeConfig();
  kube.loadFromFile(admin);
  const core = kube.makeApiClient(CoreV1Api);
  await start(
    'kube-apiserver',
    {
      'etcd-servers': etcd,
      'bind-address': LOOPBACK,
      'advertise-address': LOOPBACK,
      'secure-port': port,
      'endpoint-reconciler-type': 'none',
      'cert-dir': folder,
      'token-auth-file': 'tokens.csv',
      'authorization-mode': 'RBAC',
      'disable-admission-plugins': 'ServiceAccount',
      'service-account-issuer': `https://${LOOPBACK}:${port}`,
      'service-account-key-file': 'accounts.key',
      'service-account-signing-key-file': 'accounts.key',
      'service-cluster-ip-range': '10.0.0.0/24',
    },
    {
      folder,
      async isReady() {
        await core.readNamespace({ name: 'default' });
        // The server makes it some time after it first answers. Without it, nobody may ask about their own rights.
        return kube
          .makeApiClient(RbacAuthorizationV1Api)
          .readClusterRoleBinding({ name: 'system:basic-user' });
      },
    },
  );
  await start(
    'kube-controller-manager',
    { kubeconfig: admin, controllers: 'deployment,replicaset', 'leader-elect': false, 'secure-port': 0 },
    { folder: dataFolder('controllers'), isReady: async () => true },
  );

  const objects = KubernetesObjectApi.makeApiClient(kube);
  return {
    stop: () => cleanUp.run(),
    /** A new namespace with these objects, in which Firebreak has `rules`. */
    async newNamespace(contents: object[], rules = RULES) {
      const namespace = `agents-${randomBytes(4).toString('hex')}`;
      const inside = (object) => ({ ...object, metadata: { ...object.metadata, namespace } });
      const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'firebreak' } };
      const role = { ...rbac, kind: 'Role', rules };
      const subjects = [{ kind: 'User', name: 'firebreak' }];
      const binding = {
        ...rbac,
        kind: 'RoleBinding',
        subjects,
        roleRef: { kind: 'Role', name: 'firebreak' },
      };
      await core.createNamespace({ body: { metadata: { name: namespace } } });
      for (const object of [role, binding, ...contents]) await objects.create(inside(object));
      const named = ({ apiVersion, kind, metadata }) =>
        inside({ apiVersion, kind, metadata: { name: metadata.name } });
      return {
        cluster: { kubeconfig: firebreak, namespace },
        read: (object) => objects.read(named(object)),
        patch: (object, patch) => objects.patch({ ...named(object), ...patch }),
        pods: async () => (await core.listNamespacedPod({ namespace })).items,
      };
    },
  };
}
