import { readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseDocument } from 'yaml';
import { readIncident } from '../../src/incidents/incident.ts';
import { takeEvidence } from '../../src/incidents/take-evidence.ts';
import { openApp } from '../store/app.ts';
import { firebreak, startNode } from '../support/cli.ts';
import { folderWith } from '../support/folder.ts';
import { inThisProcess } from '../support/in-process.ts';
import { recorder } from '../support/server.ts';
import { CONFIG, eventsIn } from './guarded.ts';

// It also calls the shop with no guard, as a forgotten client would.
const agentFor = (url) => `
  import { writeFileSync } from 'node:fs';
  import { createGuard } from 'firebreak/guard';
  writeFileSync('keys.txt', [process.env.OPENAI_API_KEY, process.env.SHOP_URL].join());
  await fetch('${url}/unguarded').catch(() => {});
  const guard = createGuard({ agent: 'bot' });
  const { lookup, refund } = guard.tools({
    lookup: async ({ id }) => ({ days: (await fetch('${url}/orders/' + id)).status }),
    refund: () => fetch('${url}/refunds', { method: 'POST' }).then(() => {}),
  });
  await guard.run({ input: { ticket: 't-1' }, workId: 't-1' }, async ({ ticket }) => {
    await lookup({ id: ticket });
    await refund({ order: ticket });
  });
  await guard.close();`;

async function capture() {
  const today = { status: 200 };
  const shop = await recorder(() => today.status);
  const root = folderWith({ 'firebreak.yaml': CONFIG, 'agent.mjs': agentFor(shop.url) });
  await startNode(root, ['agent.mjs']).ended;
  await inThisProcess(root, ['traces', 'import', '.firebreak/events.jsonl']);
  shop.requests.length = 0;
  const id = eventsIn(root)[0].trace_id;
  return {
    root,
    id,
    shop,
    today,
    replay: (flags = [], env = {}) =>
      firebreak(root, ['replay', id, ...flags], { OPENAI_API_KEY: 'sk-real', SHOP_URL: 'shop', ...env }),
    paths: () => shop.requests.splice(0).map(({ path }) => path),
    keysSeen: () => readFileSync(join(root, 'keys.txt'), 'utf8'),
  };
}

test('a replayed command gets no keys, cannot write, and has the isolation that its result names', async () => {
  const { root, replay, paths, keysSeen } = await capture();
  const refused = await replay();
  expect(refused).toMatchObject({ code: 1, stdout: expect.stringContaining('Refused writes: refund') });
  expect(keysSeen()).toBe(',');
  expect([/Isolation: (\w+)/.exec(refused.stdout)?.[1], paths()]).toEqual(['bubblewrap', []]);

  symlinkSync(process.execPath, join(root, 'node_modules/node'));
  const noSeal = { PATH: join(root, 'node_modules'), XDG_CACHE_HOME: root };
  expect(await replay([], noSeal)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Install bubblewrap'),
  });
  expect(paths()).toEqual([]);

  const config = parseDocument(readFileSync(join(root, 'firebreak.yaml'), 'utf8'));
  config.setIn(['agents', Object.keys(config.toJS().agents)[0], 'isolation'], 'none');
  writeFileSync(join(root, 'firebreak.yaml'), String(config));
  const bare = (await replay(['--json'], noSeal)).json();
  expect(bare).toMatchObject({ isolation: 'none', refusedWrites: ['refund'] });
  expect(bare.caveats).toContainEqual(expect.stringContaining('The network was not cut'));
  expect(paths()).toEqual(['/unguarded']);
});

test('sandboxed replays in several processes at once leave one write', async () => {
  const { root, id, replay, paths } = await capture();
  const results = await Promise.all([1, 2, 3].map(() => replay(['--sandbox', '--json'])));
  expect(results.map(({ code, json }) => [code, json().sandboxWrites])).toEqual([
    [0, 1],
    [0, 1],
    [0, 1],
  ]);
  expect(new Set([id, ...results.map(({ json }) => json().traceId)]).size).toBe(4);
  expect(readdirSync(join(root, '.firebreak/sandbox', id))).toHaveLength(1);
  expect(paths()).not.toContain('/refunds');
});

test('`--live-reads` shows a read that changed and refuses the write; a changed agent is shown as a diff', async () => {
  const { root, shop, today, replay, paths, keysSeen } = await capture();
  today.status = 202;
  const live = await replay(['--live-reads']);
  expect(live.stdout).toContain(
    'lookup answers differently today:\n  - ok {"days":200}\n  + ok {"days":202}',
  );
  expect(live).toMatchObject({ code: 1, stdout: expect.stringContaining('Refused writes: refund') });
  expect([paths(), keysSeen()]).toEqual([['/unguarded', '/orders/t-1'], ',shop']);

  writeFileSync(join(root, 'agent.mjs'), agentFor(shop.url).replace('id: ticket', "id: 't-2'"));
  const changed = await replay();
  expect(changed.code).toBe(1);
  expect(changed.stdout).toMatch(
    / {2}- tool lookup .*\n {2}\+ tool lookup .*replay-miss.*\n {2}args\.id was "ps_/,
  );
});

test('after a purge, `--evidence` replays a trace and makes a case of it', async () => {
  const { root, id, replay } = await capture();
  const fb = await openApp({}, undefined, root);
  const incident = await fb.open({ agent: 'bot' });
  await takeEvidence(fb.services, await readIncident(fb.store, incident), 'bot');
  await fb.purge({ subject: 't-1' });
  const add = (...flags) => inThisProcess(root, ['dataset', 'add', id, ...flags]);
  expect([(await inThisProcess(root, ['replay', id])).code, (await add()).code]).toEqual([2, 2]);

  const replayed = await replay(['--evidence', incident, '--sandbox', '--json']);
  expect([replayed.code, replayed.json().sandboxWrites]).toEqual([0, 1]);
  expect((await add('--evidence', incident, '--json')).json().cases).toMatchObject([{ isNew: true }]);
});

test('an imported transcript replays through the agent that `--agent` names', async () => {
  const call = { id: 'c', function: { name: 'lookup', arguments: '{"id":"o-1"}' } };
  const messages = [
    { role: 'assistant', tool_calls: [call] },
    { role: 'tool', tool_call_id: 'c', content: '{"days":3}' },
    { role: 'assistant', content: 'Three days.' },
  ];
  const root = folderWith({
    'firebreak.yaml': CONFIG,
    'chat.json': JSON.stringify({ model: 'gpt-4o', messages }),
    'agent.mjs': `
      import { createGuard } from 'firebreak/guard';
      const guard = createGuard({ agent: 'bot' });
      const live = () => process.exit(9);
      await guard.run({ input: {} }, async () => {
        for (let calls; (calls = (await guard.model('gpt-4o', live)).choices[0].message.tool_calls); )
          for (const call of calls) await guard.tool(call.function.name, live)(JSON.parse(call.function.arguments));
      });`,
  });
  await inThisProcess(root, ['traces', 'import', 'chat.json']);
  const [{ id }] = (await inThisProcess(root, ['traces', 'list', '--json'])).json().traces;
  expect(await firebreak(root, ['replay', id])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--agent NAME'),
  });
  expect(await firebreak(root, ['replay', id, '--agent', 'bot'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('the same 4 events'),
  });
});
