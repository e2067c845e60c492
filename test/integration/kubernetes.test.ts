import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { loadProject } from '../../src/config/project.ts';
import { configMap, deployment, FLAGS_MOUNT, kubeSecret } from '../connectors/kubernetes-objects.ts';
import { connector } from '../connectors/project.ts';
import { secretSuite } from '../connectors/suites/credentials.ts';
import { promptSuite, shelfOf } from '../connectors/suites/prompts.ts';
import { switchSuite } from '../connectors/suites/switch.ts';
import { CHECKOUT, folderWith } from '../support/folder.ts';
import { PATIENCE } from '../support/server.ts';
import { startKubernetes } from './servers/kubernetes.ts';

let kubernetes;
beforeAll(async () => void (kubernetes = await startKubernetes()));
afterAll(() => kubernetes?.stop());

const SECRET = { type: 'kubernetes-secret', secret: 'keys', key: 'key' };
const PROMPTS = { type: 'kubernetes-prompts', configMap: 'prompts' };
const SCALE = { type: 'kubernetes-scale', deployment: 'bot' };
const FLAG = { type: 'kubernetes-flag', configMap: 'flags', deployment: 'bot' };
const bot = deployment('bot');

switchSuite('Kubernetes', (objects) => kubernetes.newNamespace(objects));

secretSuite('kubernetes-secret', async (credential) => {
  const { cluster } = await kubernetes.newNamespace([kubeSecret('keys', { key: `${credential}\n` })]);
  return { config: { ...SECRET, ...cluster }, missing: { key: 'other' } };
});

promptSuite('kubernetes-prompts', async (texts) => {
  return { ...PROMPTS, ...(await kubernetes.newNamespace([configMap('prompts', shelfOf(texts))])).cluster };
});

test('a pod that is slow to end keeps the halt from being proven', async () => {
  const namespace = await kubernetes.newNamespace([bot]);
  await expect.poll(namespace.pods, PATIENCE).toHaveLength(2);
  const { name } = (await namespace.pods())[0].metadata;
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name } };
  const setFinalizers = (finalizers) =>
    namespace.patch(pod, { metadata: { name, namespace: namespace.cluster.namespace, finalizers } });
  await setFinalizers(['example.com/slow']);

  const halter = connector('switch', { ...SCALE, ...namespace.cluster });
  await halter.hold('inc-1');
  await expect.poll(async () => (await halter.read()).detail, PATIENCE).toContain('1 pod left');
  expect((await halter.read()).state).toBe('stopping');
  await setFinalizers(null);
  await expect.poll(async () => (await halter.read()).state, PATIENCE).toBe('stopped');
});

test('retries roll the pods once for a new key and once for a prompt, and other keys stay', async () => {
  const keys = kubeSecret('keys', { key: 'old', other: 'kept' });
  const namespace = await kubernetes.newNamespace([bot, keys, configMap('prompts', shelfOf(['a', 'b']))]);
  const settings = { ...namespace.cluster, restart: ['bot'] };
  const [store, prompts] = [
    connector('secret', { ...SECRET, ...settings }),
    connector('prompts', { ...PROMPTS, ...settings }),
  ];
  await store.write('new');
  const templates = new Set([JSON.stringify(bot.spec.template.metadata)]);
  const note = async () => templates.add(JSON.stringify((await namespace.read(bot)).spec.template.metadata));
  for (let retry = 0; retry < 3; retry++) {
    await store.restartReaders().then(note);
    await prompts.makeLive({ name: 'support', label: 'production' }, '1').then(note);
  }
  expect(templates.size).toBe(3);
  expect((await namespace.read(keys)).data).toEqual(kubeSecret('keys', { key: 'new', other: 'kept' }).data);
});

test('the access check finds a Role that may only read, an immutable flag, and a subPath', async () => {
  const flags = configMap('flags', {});
  const check = async (config, ...contents) =>
    connector('switch', { ...config, ...(await kubernetes.newNamespace(...contents)).cluster }).checkAccess();
  const readOnly = [{ apiGroups: ['apps'], resources: ['deployments'], verbs: ['get'] }];
  await expect(check(SCALE, [bot], readOnly)).rejects.toThrow('may not patch the Deployment bot');
  await expect(check(FLAG, [bot, flags], readOnly)).rejects.toThrow('Check its Role');
  await expect(check(FLAG, [bot, { ...flags, immutable: true }])).rejects.toThrow('immutable');
  const stale = deployment('bot', { volumeMounts: [{ ...FLAGS_MOUNT, subPath: 'halted' }] });
  expect(await check(FLAG, [stale, flags])).toEqual([expect.stringContaining('a subPath mount')]);
});

test("the API server takes the gateway's sidecar manifest whole, and only the gateway is given the keys", async () => {
  const text = readFileSync(join(CHECKOUT, 'examples/kubernetes/gateway-sidecar.yaml'), 'utf8');
  const [policy, agent] = parseAllDocuments(text).map((document) => document.toJS());
  const namespace = await kubernetes.newNamespace([policy, agent]);
  await expect.poll(namespace.pods, PATIENCE).toHaveLength(2);
  const [{ spec }] = await namespace.pods();
  // A field that the server does not know would be dropped.
  expect(spec).toMatchObject(agent.spec.template.spec);
  expect(spec.containers.flatMap(({ volumeMounts = [] }) => volumeMounts)).toEqual([]);
  expect(loadProject(folderWith(policy.data)).config.agents).toHaveProperty([spec.initContainers[0].args[1]]);
});
