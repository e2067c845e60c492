// The guides' shell examples, run by a shell. Ids that a reader would copy from earlier output are filled in.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { createGuard } from '../../src/guard/index.ts';
import { shop } from '../datasets/shop.ts';
import { BIN } from '../support/cli.ts';
import { folderWith, readJsonLines } from '../support/folder.ts';
import { serve } from '../support/server.ts';
import { lines, LOOKUP, SOURCES } from '../traces/vendors.ts';
import { blockWith } from './blocks.ts';

/** Gives a function that runs a script in `root`, fails at the first command that does, and gives the output. */
function shellIn(root, env = {}) {
  const bin = folderWith({ firebreak: `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"` });
  const options = { cwd: root, env: { PATH: `${bin}:${process.env.PATH}`, ...env } };
  return async (script) => (await promisify(execFile)('sh', ['-ec', script], options)).stdout;
}

const linesOf = (guide, text) => blockWith(guide, 'sh', text).trim().split('\n');

test('traces: draft a policy, import, diagnose and export', async () => {
  const root = folderWith({ 'chat.json': lines([SOURCES['an OpenAI transcript'](LOOKUP)]) });
  const run = shellIn(root);
  const diagnosis = await run(blockWith('traces', 'sh', 'policy suggest'));
  expect(diagnosis).toMatch(/read lookup .* → \{"days":25\}/);
  const [trace] = /[0-9a-f]{32}/.exec(diagnosis);
  const otlp = await run(blockWith('traces', 'sh', 'traces export').replace('TRACE', trace));
  expect(readJsonLines(join(root, 'events.jsonl'))).toHaveLength(3);
  expect(otlp).toContain('"name":"execute_tool lookup"');
});

test.each([
  ['traces', /Imported 1 trace with 2 tool calls \(0 failed\)\.[^]*repeated write[^]*refund/i],
  ['transcripts', /Imported 1 trace with 1 tool call \(1 failed\)\./],
])('%s: the opening example prints what the page says', async (guide, printed) => {
  const root = folderWith({ 'chat.json': blockWith(guide, 'json', 'refund') });
  expect(await shellIn(root)(blockWith(guide, 'sh', 'import chat.json'))).toMatch(printed);
});

test('datasets: add, confirm, pin and run', async () => {
  const { root, live } = await shop();
  const [trace] = await live(['ORD-100001', 'Refund it.']);
  const run = shellIn(root);
  const [add, sample, create, confirm, ...rest] = linesOf('datasets', 'dataset pin');
  const [id] = /case-\w+/.exec(
    await run(`git init -q\n${add.replace('TRACE', trace)}\n${sample.replace('100', '1')}`),
  );
  const [token] = /fbt_\S+/.exec(await run(create));
  const report = await run([confirm.replace('…', token).replace(/case-\w+/, id), ...rest].join('\n'));
  expect(report).toMatch(/complaint +1 +1 +0/);
});

test('governance: a hold keeps a trace from a purge until it is released', async () => {
  const { root, live } = await shop();
  await live(['c-1042', 'Refund it.']);
  const run = shellIn(root);
  const [add, list, release] = linesOf('governance', 'hold add');
  const [id] = /hold-\w+/.exec(await run(`${add}\n${list}`));
  const [plan] = linesOf('governance', '--plan');
  await run(plan);
  await expect(run(plan.replace('--plan', '--yes'))).rejects.toMatchObject({ code: 1 });
  expect(await run(release.replace(/hold-\w+/, id))).toMatch(/firebreak +gone/);
});

test('deployment: back up and restore', async () => {
  const root = folderWith();
  const script = blockWith('deployment', 'sh', 'firebreak restore').replaceAll('/mnt/safe', root);
  expect(await shellIn(root)(`firebreak token create a --role viewer\n${script}`)).toMatch(/restored/i);
});

test('halting, the API and 3 a.m., against a real server', async () => {
  const root = folderWith({
    'firebreak.yaml': `
      agents: { support-bot: { stores: [snapshots] } }
      connectors: { snapshots: { type: backups, keptFor: 35d } }
      tools: { refund: {}, mail: {} }`,
  });
  const server = await serve(root);
  const token = await server.tokenFor('support-bot', 'agent');
  const guard = createGuard({ agent: 'support-bot', project: root, server: { url: server.url, token } });
  onTestFinished(() => guard.close());
  await guard.run({ input: {}, workId: 'a' }, () => guard.tool('refund', () => ({}))({}));
  const run = shellIn(root, { FIREBREAK_URL: server.url, FIREBREAK_TOKEN: server.token });

  expect(await run(blockWith('halting', 'sh', 'firebreak status'))).toMatch(
    /(: verified[^]*){3}no longer halted/,
  );
  const fromScript = blockWith('api', 'sh', 'curl').replace('http://127.0.0.1:7117', server.url);
  expect(await run(fromScript)).toContain('"scope":"writes"');

  const [halt, list, open, show, ...rest] = linesOf('incidents', 'run data-leak');
  const [id] = /inc-\w+/.exec(await run([halt, list, `${open} --detach`].join('\n')));
  await server.reaches(id, 'purge', 'waiting');
  const script = [show, ...rest].join('\n').replaceAll(' ID', ` ${id}`);
  await expect(run(script)).rejects.toMatchObject({ stderr: expect.stringContaining('cannot be closed') });
});
