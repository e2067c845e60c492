import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { configMap, deployment } from '../connectors/kubernetes-objects.ts';
import { LEASE_MS, openDesk, stoppedClocks } from '../halts/desk.ts';
import { haltSuite } from '../halts/suite.ts';
import { PATIENCE } from '../support/server.ts';
import { startKubernetes } from './servers/kubernetes.ts';
import { startPostgres } from './servers/postgres.ts';

describe('on PostgreSQL', () => {
  let postgres;
  beforeAll(async () => void (postgres = await startPostgres()));
  afterAll(() => postgres?.stop());
  haltSuite(() => postgres.newDatabase());
});

describe('with a Kubernetes flag', () => {
  let kubernetes;
  beforeAll(async () => void (kubernetes = await startKubernetes()));
  afterAll(() => kubernetes?.stop());

  test("a silent replica is gone once its pod is, and one that is no pod of the Deployment's is not", async () => {
    const bot = deployment('bot');
    const { cluster, pods, patch } = await kubernetes.newNamespace([bot, configMap('flags', {})]);
    await expect.poll(pods, PATIENCE).toHaveLength(2);
    const replicaIn = ({ metadata }) => `${metadata.name}-3fa2b1`;
    const strangers = ['bot-canary-5d8f7-x2x9z-3fa2b1', 'laptop-3fa2b1'];
    const inPods = (await pods()).map(replicaIn);

    stoppedClocks();
    const fb = await openDesk({
      agents: { bot: { switches: ['flag'] } },
      connectors: { flag: { type: 'kubernetes-flag', configMap: 'flags', deployment: 'bot', ...cluster } },
    });
    for (const name of [...inPods, ...strangers]) await fb.started(name);
    await fb.halt('all');
    await fb.pass(LEASE_MS);
    vi.useRealTimers();
    const silent = async () => new Set((await fb.api('GET agents/bot')).silent);
    expect(await silent()).toEqual(new Set([...inPods, ...strangers]));

    await patch(bot, { spec: { replicas: 1 } });
    await expect.poll(pods, PATIENCE).toHaveLength(1);
    expect(await silent()).toEqual(new Set([...(await pods()).map(replicaIn), ...strangers]));
    expect(await fb.proof()).toMatchObject({
      status: 'partial',
      detail: expect.stringContaining('1 replica seen to have ended'),
    });
  });
});
