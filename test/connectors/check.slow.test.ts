import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { flagWarnings } from '../../src/builtins/connectors/kubernetes/flag-delivery.ts';
import { firebreak } from '../support/cli.ts';
import { CHECKOUT, folderWith } from '../support/folder.ts';
import { configMap, deployment, FLAGS_MOUNT, FLAGS_VOLUME } from './kubernetes-objects.ts';
import { stubNamespace } from './kubernetes-stub.ts';
import { secret } from './project.ts';
import { stubIssuer, stubLangfuse, stubStore } from './stubs.ts';

const FLAG = { type: 'kubernetes-flag', configMap: 'flags', key: 'halted', deployment: 'bot' };
const SCRATCH = { name: 'scratch', mountPath: '/run/agent' };
const withScratch = { volumes: [FLAGS_VOLUME, { name: 'scratch', emptyDir: {} }] };
const variable = (key: string) => ({
  env: [{ name: 'X', valueFrom: { configMapKeyRef: { name: 'flags', key } } }],
});
const through = (subPath: string) => ({ ...FLAGS_MOUNT, subPath });
const copier = { name: 'copy', volumeMounts: [FLAGS_MOUNT, SCRATCH] };
const projected = (key: string) => ({
  volumes: [
    {
      name: 'flags',
      projected: { sources: [{ configMap: { name: 'flags', items: [{ key, path: 'a/stop' }] } }] },
    },
  ],
});

describe('a Kubernetes halt flag', () => {
  test.each([
    ['an environment variable', variable('halted'), {}, {}],
    ['an environment variable', { envFrom: [{ configMapRef: { name: 'flags' } }] }, {}, {}],
    ['a subPath mount', { volumeMounts: [through('halted')] }, {}, {}],
    ['a subPath mount', { volumeMounts: [through('a')] }, projected('halted'), {}],
    ['an emptyDir', { volumeMounts: [SCRATCH] }, { ...withScratch, initContainers: [copier] }, {}],
    ['an emptyDir', { volumeMounts: [FLAGS_MOUNT, SCRATCH] }, withScratch, { file: '/run/agent/halted' }],
    ['No container', { volumeMounts: [FLAGS_MOUNT] }, projected('colour'), {}],
  ])('is warned of: %s (%#)', (warning, container, pod, settings) => {
    const warnings = flagWarnings('flag', { ...FLAG, ...settings }, deployment('bot', container, pod));
    expect(warnings).toEqual([expect.stringContaining(warning)]);
  });

  test.each([
    [
      'a whole volume beside an emptyDir',
      { volumeMounts: [FLAGS_MOUNT, { ...SCRATCH, mountPath: '/etc' }] },
      withScratch,
    ],
    ['a projected volume', { volumeMounts: [FLAGS_MOUNT] }, projected('halted')],
    [
      'a volume whose other keys go stale',
      { ...variable('colour'), volumeMounts: [FLAGS_MOUNT, through('colour')] },
      {},
    ],
  ])('is sound in %s', (_place, container, pod) => {
    expect(
      flagWarnings('flag', { ...FLAG, file: '/etc/flags/halted' }, deployment('bot', container, pod)),
    ).toEqual([]);
  });

  test('is checked from its manifest, with no cluster', async () => {
    const flag = { ...FLAG, kubeconfig: 'none', namespace: 'agents' };
    const objects = [deployment('other'), deployment('bot', variable('halted'))];
    const root = folderWith({
      'firebreak.yaml': stringify({
        connectors: { declared: { ...flag, manifest: 'k8s.yaml' }, bare: flag },
      }),
      'k8s.yaml': `\uFEFF---\n${objects.map((object) => stringify(object)).join('---\n')}---\n`.replaceAll(
        '\n',
        '\r\n',
      ),
    });
    const { code, json } = await firebreak(root, ['check', '--json']);
    expect(code).toBe(0);
    expect(json().warnings).toEqual([
      expect.stringContaining('The halt flag of declared would live in an environment variable'),
      expect.stringContaining('the halt flag of bare was not checked'),
    ]);
  });
});

test('a key pattern that would take a neighbour, and a connector of the wrong kind, are refused', async () => {
  const check = (config: object) => firebreak(folderWith({ 'firebreak.yaml': stringify(config) }), ['check']);
  const cache = { type: 'redis', url: { env: 'CACHE' }, keys: ['user:$(subject)*', 'user:$(customer)'] };
  const patterns = await check({ connectors: { cache } });
  expect(patterns.code).toBe(2);
  expect(patterns.stderr).toMatch(/keys\[0\] has a wildcard.*\n.*keys\[1\] may hold one of/);
  const kind = await check({
    agents: { bot: { switches: ['old'] } },
    connectors: { old: { type: 'backups', keptFor: '30d' } },
  });
  expect(kind.stderr).toContain('switches[0] needs a connector of type kubernetes-flag or kubernetes-scale');
});

test("the manual's example is a sound config", async () => {
  const [, example] = /```yaml\n(.*?)```/s.exec(readFileSync(join(CHECKOUT, 'docs/connectors.md'), 'utf8'));
  expect(await firebreak(folderWith({ 'firebreak.yaml': example }), ['check'])).toMatchObject({ code: 0 });
});

test('check --live only reads, and tells a refusal from no answer', async () => {
  const [issuer, store, langfuse] = [await stubIssuer(), await stubStore([]), await stubLangfuse([])];
  const namespace = await stubNamespace([configMap('flags', {}), deployment('bot', variable('halted'))]);
  const bot = {
    credentials: [{ issuer: 'issuer', secret: 'key' }],
    prompt: { connector: 'langfuse', name: 'support' },
    stores: ['langfuse'],
  };
  async function check(key: string) {
    const connectors = {
      flag: { ...FLAG, ...namespace.cluster },
      issuer: issuer.config,
      key: { type: 'secret-file', path: secret(key).file },
      langfuse: langfuse.config,
      store: store.config,
      pager: { type: 'webhook', url: store.config.url },
    };
    const root = folderWith({ 'firebreak.yaml': stringify({ agents: { bot }, connectors }) });
    const { code, json, stdout } = await firebreak(root, ['check', '--live', '--json']);
    expect(stdout).not.toContain(key);
    return { code, ...Object.fromEntries(json().connectors.map((access) => [access.name, access])) };
  }

  const ok = { state: 'ok' };
  expect(await check(issuer.issue())).toMatchObject({
    code: 0,
    flag: { ...ok, warnings: [expect.stringContaining('an environment variable')] },
    issuer: ok,
    key: ok,
    langfuse: { ...ok, detail: expect.stringMatching(/2 is live.*finds records by/) },
    store: ok,
    pager: { state: 'untested' },
  });
  const requests = [issuer, store, langfuse, namespace].flatMap((server) => server.requests);
  expect(requests.filter((request) => !request.startsWith('GET'))).toEqual([
    'POST /search',
    'POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
  ]);

  store.hangUp();
  expect(await check(issuer.issue())).toMatchObject({ code: 3, store: { state: 'unreachable' } });
  expect(await check('sk-revoked')).toMatchObject({ code: 1, issuer: { state: 'refused' } });
});
