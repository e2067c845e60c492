import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expiringSuite, notifierSuite } from '../../src/plugin/conformance/index.ts';
import { folderWith } from '../support/folder.ts';
import { recorder } from '../support/server.ts';
import { stubNamespace } from './kubernetes-stub.ts';
import { secret } from './project.ts';
import { stubIssuer, stubLangfuse, stubStore } from './stubs.ts';
import { issuerSuite, secretSuite } from './suites/credentials.ts';
import { dataSuite } from './suites/data.ts';
import { fileSuite } from './suites/files.ts';
import { promptSuite, shelfOf } from './suites/prompts.ts';
import { runSuite, shipped } from './suites/shipped.ts';
import { switchSuite } from './suites/switch.ts';

// test/integration runs the same suites against the real servers.

switchSuite('a stub', stubNamespace);

issuerSuite('http-issuer on a stub', stubIssuer);

secretSuite('secret-file', (credential) => ({
  config: { type: 'secret-file', path: secret(`\uFEFF${credential}\r\n`).file },
  missing: { path: 'nowhere' },
}));

promptSuite('langfuse prompts on a stub', async (texts) => (await stubLangfuse([], texts)).config);
promptSuite('prompt-files', (texts) => ({ type: 'prompt-files', path: folderWith(shelfOf(texts)) }));

dataSuite('http-store on a stub', stubStore);
dataSuite('langfuse traces on a stub', stubLangfuse);
dataSuite('folder', (records) => {
  const files = records.map(({ id, ...record }) => [`exports/${id}`, Object.values(record).join(',')]);
  const path = join(folderWith(Object.fromEntries(files)), 'exports');
  return { config: { type: 'folder', path }, left: () => readdirSync(path) };
});

fileSuite('folder', (files) => {
  const path = join(folderWith(), 'exports');
  mkdirSync(path);
  for (const [name, bytes] of Object.entries(files)) writeFileSync(join(path, name), bytes);
  return {
    config: { type: 'folder', path },
    contents: () => readdirSync(path).map((name) => [name, readFileSync(join(path, name))]),
  };
});

runSuite('backups', expiringSuite(shipped(() => ({ config: { type: 'backups', keptFor: '30d' } }))));

for (const [type, settingsAt] of Object.entries({
  slack: (url) => ({ webhook: secret(url) }),
  pagerduty: (url) => ({ url, routingKey: secret('key') }),
  webhook: (url) => ({ url }),
})) {
  const setUp = async () => {
    let status = 200;
    const { url, requests } = await recorder(() => status);
    return {
      config: { type, ...settingsAt(url) },
      received: () => requests.map(({ body }) => body),
      goDown: () => (status = 500),
    };
  };
  runSuite(`the notifier ${type} on a stub`, notifierSuite(shipped(setUp)));
}
