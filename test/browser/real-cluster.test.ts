import { readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listen } from '../../src/pods/listen.ts';
import { deployment } from '../connectors/kubernetes-objects.ts';
import { sharedServer } from '../incidents/shared-server.ts';
import { LOOPBACK } from '../integration/servers/daemon.ts';
import { startKubernetes } from '../integration/servers/kubernetes.ts';
import { button, item, sharedBrowser, shows } from './browser.ts';
import { signedIn } from './project.ts';

const bot = deployment('bot');
const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role', metadata: { name: 'firebreak' } };
let namespace;
/** Both ends of each connection to the API server. While it hangs, they take bytes and pass none on. */
const link = { sockets: new Set<Socket>(), hangs: false };

const visit = sharedBrowser();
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

const replicas = async () => (await namespace.read(bot)).spec.replicas;

test('an agent is not called halted while its API server hangs, nor released while that refuses', async () => {
  const page = await visit(await signedIn(fb));
  const card = item(page, 'bot');
  await button(page, 'Halt bot').click();
  await button(page, 'Halt now').click();
  await shows(card.locator('.pill.good'), 'Halted');
  expect(await replicas()).toBe(0);

  link.hangs = true;
  await shows(card, 'Halt unverified');
  await shows(item(page, 'mailer'), /Read just now .* No live replica/);
  link.hangs = false;
  for (const socket of link.sockets) socket.destroy();
  await shows(card.locator('.pill.good'), 'Halted');

  const { rules } = await namespace.read(role);
  await namespace.patch(role, { rules: [] });
  await shows(card, 'Halt unverified');
  await button(card, 'Release').click();
  await button(page.getByRole('dialog'), 'Release').click();
  await shows(page.getByRole('dialog'), 'a switch is not');
  await button(page, 'Back').click();
  await shows(card, 'Still held');
  expect(await replicas()).toBe(0);
  await namespace.patch(role, { rules });
  await shows(card, 'No live replica');
  expect(await replicas()).toBe(2);
});
