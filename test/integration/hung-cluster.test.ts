import { readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listen } from '../../src/pods/listen.ts';
import { deployment } from '../connectors/kubernetes-objects.ts';
import { sharedServer } from '../incidents/shared-server.ts';
import { PATIENCE } from '../support/server.ts';
import { LOOPBACK } from './servers/daemon.ts';
import { startKubernetes } from './servers/kubernetes.ts';

const bot = deployment('bot');
const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role', metadata: { name: 'firebreak' } };
let namespace;
/** Both ends of each connection to the API server. While it hangs, they take bytes and pass none on. */
const link = { sockets: new Set<Socket>(), hangs: false };

const fb = sharedServer(async (onEnd, root) => {
  const kubernetes = await startKubernetes();
  onEnd(kubernetes.stop);
  namespace = await kubernetes.newNamespace([bot]);
  const config = JSON.parse(readFileSync(namespace.cluster.kubeconfig, 'utf8'));
  const port = Number(new URL(config.clusters[0].cluster.server).port);
  const relay = createServer((near) => {
    const far = connect(port, LOOPBACK);
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      link.sockets.add(from);
      from.on('data', (bytes) => link.hangs || to.write(bytes));
      from.on('error', () => {}).on('close', () => to.destroy());
    }
  });
  onEnd(() => void relay.close());
  config.clusters[0].cluster.server = `https://${LOOPBACK}:${await listen(relay, LOOPBACK, 0)}`;
  writeFileSync(join(root, 'kubeconfig'), JSON.stringify(config));
  const scale = {
    type: 'kubernetes-scale',
    deployment: 'bot',
    ...namespace.cluster,
    kubeconfig: 'kubeconfig',
  };
  return { connectors: { scale }, agents: { bot: { switches: ['scale'] }, mailer: {} } };
});

const standing = async (agent: string) => (await fb.api(`agents/${agent}/card`)).assessment.label;
const replicas = async () => (await namespace.read(bot)).spec.replicas;

test('an agent is not called halted while its API server hangs, nor released while that refuses', async () => {
  await fb.api('agents/bot/halt', {});
  await expect.poll(() => standing('bot'), PATIENCE).toBe('Halted');

  link.hangs = true;
  await expect.poll(() => standing('bot'), PATIENCE).toBe('Halt unverified');
  expect(await standing('mailer')).toBe('No live replica');
  link.hangs = false;
  for (const socket of link.sockets) socket.destroy();
  await expect.poll(() => standing('bot'), PATIENCE).toBe('Halted');

  const { rules } = await namespace.read(role);
  await namespace.patch(role, { rules: [] });
  await expect.poll(() => standing('bot'), PATIENCE).toBe('Halt unverified');
  expect((await fb.api('agents/bot/resume', {})).error).toContain('a switch is not');
  expect([await standing('bot'), await replicas()]).toEqual(['Still held', 0]);
  await namespace.patch(role, { rules });
  await expect.poll(() => standing('bot'), PATIENCE).toBe('No live replica');
  expect(await replicas()).toBe(2);
});
