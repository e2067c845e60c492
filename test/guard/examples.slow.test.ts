import { once } from 'node:events';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { serve } from '@hono/node-server';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { getResponse } from 'msw';
import { expect, onTestFinished, test } from 'vitest';
import { model, scripted } from '../../stubs/model.ts';
import { toHandler } from '../../stubs/msw.ts';
import { firebreak, startNode } from '../support/cli.ts';
import { CHECKOUT, filesHolding, folderWith } from '../support/folder.ts';
import { recorder } from '../support/server.ts';
import { eventsIn } from './guarded.ts';

const read = (path) => readFileSync(join(CHECKOUT, path), 'utf8');
const program = (name) => `../../dist/examples/guard/${name}.js`;

/** A copy of the examples' folder, so that their state stays out of the checkout. */
function examples() {
  const top = folderWith({ 'examples/guard/firebreak.yaml': read('examples/guard/firebreak.yaml') });
  symlinkSync(join(CHECKOUT, 'dist'), join(top, 'dist'));
  return join(top, 'examples/guard');
}

test.each(['docs/guard.md', 'docs/replay.md'])('the code in %s is taken from the examples', (page) => {
  const squeezed = (text) => text.replaceAll(/\s+/g, ' ');
  const sources = ['plain', 'vercel-ai', 'openai', 'mcp-server', 'otel', 'replay'].map((name) =>
    squeezed(read(`examples/guard/${name}.ts`)),
  );
  const blocks = [...read(page).matchAll(/```ts\n(.*?)```/gs)].map(([, code]) =>
    code.trim().split('\n\n').map(squeezed),
  );
  expect(blocks).not.toEqual([]);
  expect(
    blocks.filter((parts) => !sources.some((source) => parts.every((part) => source.includes(part)))),
  ).toEqual([]);
});

test('plain functions are captured, and an agent replays as a function', async () => {
  const root = examples();
  expect(await startNode(root, [program('plain')]).ended).toMatchObject({
    stdout: '{"refunded":true}\n',
    stderr: '',
  });
  expect(eventsIn(root).map(({ name }) => name)).toEqual(['plain', 'lookup', 'refund']);
  expect(await startNode(root, [program('replay')]).ended).toMatchObject({ code: 0, stdout: 'pass\n' });
});

test('an agent on the Vercel AI SDK is captured, and replays with no model and no key', async () => {
  const root = examples();
  const steps = [
    { call: 'lookup', args: { order_id: 'o-1' } },
    { call: 'refund', args: { order_id: 'o-1', reason: 'It is broken.' } },
    { say: 'Refunded.' },
  ];
  const stub = model(scripted(steps));
  const server = serve({
    hostname: '127.0.0.1',
    port: 0,
    overrideGlobalObjects: false,
    fetch: (request) => getResponse([handler], request),
  });
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  const handler = toHandler(url, stub);

  const ran = await startNode(root, [program('vercel-ai')], { OPENAI_BASE_URL: url, OPENAI_API_KEY: 'key' })
    .ended;
  expect(ran).toMatchObject({ stdout: 'Refunded.\n', stderr: '' });
  const events = eventsIn(root);
  expect(events.map(({ name }) => name)).toEqual([
    'vercel-ai',
    'gpt-4o',
    'lookup',
    'gpt-4o',
    'refund',
    'gpt-4o',
  ]);
  expect(filesHolding(join(root, '.firebreak'), ['"o-1"', 'broken', 'Example Street', 'Refunded.'])).toEqual(
    [],
  );

  await firebreak(root, ['traces', 'import', '.firebreak/events.jsonl']);
  const replayed = await firebreak(root, ['replay', events[0].trace_id, '--sandbox', '--json']);
  expect(replayed.json()).toMatchObject({ verdict: 'pass', sandboxWrites: 1 });
});

test('an MCP server refunds once for a job that its client sends twice in other words', async () => {
  const root = examples();
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [program('mcp-server')], cwd: root }),
  );
  const replies: unknown[] = [];
  for (const [work_id, reason] of [
    ['job-1', 'Broken.'],
    ['job-1', 'It broke.'],
    ['job-2', 'Broken.'],
  ]) {
    const { content } = await client.callTool({
      name: 'refund',
      arguments: { order_id: 'o-1', reason },
      _meta: { work_id },
    });
    replies.push(JSON.parse(content[0].text).refund_id);
  }
  await client.close();
  expect(replies).toEqual(['re_1', 're_1', 're_2']);
  expect(eventsIn(root).filter(({ name, code }) => name === 'refund' && code === 'ok')).toHaveLength(3);
});

test("a vendor behind `firebreak/otel` gets the policy's fields, and no other", async () => {
  const vendor = await recorder();
  await startNode(examples(), [program('otel')], { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: vendor.url }).ended;
  const [{ body }] = vendor.requests;
  expect(body).toContain(
    JSON.stringify({ key: 'gen_ai.tool.call.result', value: { stringValue: '{"days":12}' } }),
  );
  expect(body).not.toMatch(/o-1|Example Street|some-library/);
});

test('guarded tools keep their argument and result types', async () => {
  const root = folderWith({
    'types.mts': `
      import { createGuard, type ToolContext } from 'firebreak/guard';
      const guard = createGuard({ agent: 'bot' });
      const tools = guard.tools({
        lookup: async (args: { id: string }, _context: ToolContext) => ({ days: args.id.length }),
        now: () => 7,
      });
      const right: number[] = [(await tools.lookup({ id: 'a' })).days, await tools.now()];
      await tools.lookup({ id: 7 });
      const wrong: string = (await tools.lookup({ id: 'a' })).days;
      await tools.refund();
      guard.tools({ now: () => 7 }, { then: {} });
      await guard.run({ input: { id: 7 } }, tools.lookup);
      async function* count({ to }: { to: number }) { yield to; }
      const streams = guard.tools({ count, bytes: async () => new ReadableStream<Uint8Array>(), loose: (): any => 7 });
      const counted: AsyncGenerator<number>[] = [streams.count({ to: 1 }), guard.tool('count', count)({ to: 1 })];
      const others: [ReadableStream<Uint8Array>, number] = [await streams.bytes(), (await streams.loose()).days];
      await Promise.all([{ id: 'a' }].map(tools.lookup).concat(tools.lookup({ id: 'a' }, { signal: AbortSignal.abort() })));
      const wrap = <T,>(tool: () => Promise<T>): Promise<T> => guard.tool('any', tool)(undefined);
      const words: AsyncGenerator<string> = streams.count({ to: 1 });`,
  });
  const flags =
    '--noEmit --strict --skipLibCheck --module nodenext --lib es2023,dom --pretty false types.mts';
  const { stdout } = await startNode(root, [
    join(CHECKOUT, 'node_modules/typescript/bin/tsc'),
    ...flags.split(' '),
  ]).ended;
  expect([...stdout.matchAll(/^types\.mts\((\d+)/gm)].map(([, line]) => Number(line))).toEqual([
    9, 10, 11, 12, 13, 20,
  ]);
});
