import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { getRequestListener } from '@hono/node-server';
import * as modern from '@modelcontextprotocol/client';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ElicitRequestSchema, ProgressNotificationSchema } from '@modelcontextprotocol/sdk/types.js';
import { acceptedContent, createMcpHandler, inputRequired, McpServer } from '@modelcontextprotocol/server';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { outcomeOf } from '../../src/effects/repeats.ts';
import { isSentWrite } from '../../src/policy/acts.ts';
import { BIN } from '../support/cli.ts';
import { readJsonLines } from '../support/folder.ts';
import { shopOverHttp } from './mcp-server.mjs';
import { firebreakWith, service, serving, sidecar, SOON, TOOLS } from './sidecar.ts';

const ACCEPT = { action: 'accept', content: { username: 'ada' } };

const refund = (order: string, reason = 'Broken.') => ({
  name: 'refund',
  arguments: { order, reason },
  _meta: { work_id: 'j' },
});

async function connected(transport) {
  const client = new Client({ name: 'agent', version: '1' }, { capabilities: { elicitation: {} } });
  client.setRequestHandler(ElicitRequestSchema, () => ACCEPT);
  await client.connect(transport);
  onTestFinished(() => client.close());
  return client;
}

async function overHttp(config = {}) {
  const notes = [];
  const url = await serving(shopOverHttp((entry) => notes.push(entry)));
  const { fb, ...gateway } = await sidecar({ shop: { url: `${url}/mcp`, protocol: 'mcp' } }, config);
  const client = await connected(new StreamableHTTPClientTransport(new URL(`${gateway.url}/shop`)));
  return { fb, client, notes: () => notes, send: gateway.send };
}

async function overStdio(config = {}) {
  const fb = await firebreakWith({}, config);
  const file = join(fb.root, 'notes.jsonl');
  const args = [
    BIN,
    'gateway',
    'bot',
    '--',
    process.execPath,
    join(import.meta.dirname, 'mcp-server.mjs'),
    file,
  ];
  const transport = new StdioClientTransport({
    command: process.execPath,
    args,
    cwd: fb.root,
    env: fb.env,
    stderr: 'ignore',
  });
  return {
    fb,
    client: await connected(transport),
    notes: () => (existsSync(file) ? readJsonLines(file) : []),
  };
}

test.each([
  ['Streamable HTTP', overHttp],
  ['stdio', overStdio],
])('over %s, a session passes whole, is recorded, and obeys a halt', async (_name, start) => {
  const { fb, client, notes } = await start();
  await client.callTool(refund('o-1'));
  await client.callTool(refund('o-1', 'It came broken.'));
  expect(notes()).toEqual([{ order: 'o-1', key: expect.stringMatching(/^fb_/) }, notes()[0]]);
  await client.callTool(refund('unknown'));

  const progress = [];
  // Not `onprogress`, which the SDK drops when it reads a notification and the result in one chunk.
  client.setNotificationHandler(ProgressNotificationSchema, ({ params }) => progress.push(params.progress));
  await client.callTool({ name: 'test_tool_with_progress', arguments: {}, _meta: { progressToken: 'p' } });
  expect(progress).toEqual([0, 50, 100]);
  const elicited = await client.callTool({ name: 'test_elicitation', arguments: { message: 'Who?' } });
  expect(JSON.parse(elicited.content[0].text)).toEqual(ACCEPT);

  const cancelling = new AbortController();
  const cancelled = client.callTool(refund('slow'), undefined, { signal: cancelling.signal }).catch(() => {});
  await expect.poll(notes, SOON).toHaveLength(4);
  cancelling.abort();
  await cancelled;
  await expect.poll(() => notes()[4], SOON).toEqual({ cancelled: 'slow' });

  const cut = client.callTool(refund('slow'));
  await expect.poll(notes, SOON).toHaveLength(6);
  await fb.halt();
  expect(await cut).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining('may have taken effect') }],
  });
  await expect.poll(() => notes()[6], SOON).toEqual({ cancelled: 'slow' });

  const refused = { isError: true, content: [{ text: expect.stringMatching(/halted.*Do not try again/) }] };
  expect(await client.callTool(refund('o-2'))).toMatchObject(refused);
  // The server says that it only reads, and the policy does not.
  expect(await client.callTool({ name: 'test_simple_text', arguments: {} })).toMatchObject(refused);
  expect(await client.callTool({ name: 'lookup', arguments: { id: '1' } })).not.toHaveProperty('isError');
  await fb.halt('all');
  await expect(client.readResource({ uri: 'test://static-text' })).rejects.toThrow('halted');
  expect(notes()).toHaveLength(7);

  const events = await fb.events(11);
  expect(events.map((event) => event.refused ?? outcomeOf(event)).join(' ')).toBe(
    'ok ok failed ok ok unknown unknown halt halt ok halt',
  );
  expect(events[9].result).toMatchObject({ days: 3 });
});

test.each([
  ['Streamable HTTP', overHttp],
  ['stdio', overStdio],
])('over %s, the claim of a write is let go before the agent hears that it failed', async (_name, start) => {
  const { fb, client } = await start({ tools: { refund: { ...TOOLS.refund, once: '1h' } } });
  fb.delayClaims();
  expect(await client.callTool(refund('unknown'))).toMatchObject({ isError: true });
  expect(await fb.claims()).toEqual(['let-go']);
});

test('a stdio server that dies during a write leaves it unknown, and the agent is told', async () => {
  const { fb, client } = await overStdio();
  expect((await client.callTool(refund('crash'))).content[0].text).toMatch(/ended.*may have taken effect/);
  expect((await fb.events(1)).map(outcomeOf)).toEqual(['unknown']);
});

describe('over Streamable HTTP', () => {
  test('an answer that comes on a resumed stream ends its call', async () => {
    const { fb, client } = await overHttp();
    await client.callTool(refund('polled'));
    expect(await fb.events(1)).toMatchObject([{ code: 'ok', result: { id: expect.any(String) } }]);
  });

  test('in revision 2026-07-28, a call that is sent again with its input is one write', async () => {
    const made = [];
    const handler = createMcpHandler(
      () => {
        const server = new McpServer({ name: 'shop', version: '1' });
        server.registerTool(
          'refund',
          { inputSchema: z.object({ order: z.string() }) },
          ({ order }, { mcpReq }) => {
            const requestedSchema = z.object({ username: z.string() });
            if (!acceptedContent(mcpReq.inputResponses, 'who', requestedSchema))
              return inputRequired({
                inputRequests: { who: inputRequired.elicit({ message: 'Who?', requestedSchema }) },
              });
            made.push(order);
            return { content: [] };
          },
        );
        return server;
      },
      { legacy: 'reject' },
    );
    const url = await serving(
      getRequestListener((request) => handler.fetch(request), { overrideGlobalObjects: false }),
    );
    const gateway = await sidecar({ shop: { url, protocol: 'mcp' } });
    const options = { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: 'auto' } };
    const client = new modern.Client({ name: 'agent', version: '1' }, options);
    client.setRequestHandler('elicitation/create', () => ACCEPT);
    await client.connect(new modern.StreamableHTTPClientTransport(new URL(`${gateway.url}/shop`)));
    onTestFinished(() => client.close());

    await client.callTool(refund('o-1'));
    const events = await gateway.fb.events(2);
    expect(events.filter(isSentWrite)).toMatchObject([{ code: 'ok' }]);
    await gateway.fb.halt();
    expect(await client.callTool(refund('o-2'))).toMatchObject({ isError: true });
    expect(made).toEqual(['o-1']);
  });

  test('a write whose output the server rejects after making it is unknown', async () => {
    const handler = createMcpHandler(() => {
      const server = new McpServer({ name: 'shop', version: '1' });
      const shapes = {
        inputSchema: z.object({ order: z.string() }),
        outputSchema: z.object({ id: z.string() }),
      };
      server.registerTool('refund', shapes, () => ({ content: [], structuredContent: { id: 7 } }));
      return server;
    });
    const url = await serving(
      getRequestListener((request) => handler.fetch(request), { overrideGlobalObjects: false }),
    );
    const gateway = await sidecar({ shop: { url, protocol: 'mcp' } });
    const client = await connected(new StreamableHTTPClientTransport(new URL(`${gateway.url}/shop`)));
    await client.callTool(refund('o-1'));
    await client.callTool({ name: 'refund', arguments: {} });
    expect((await gateway.fb.events(2)).map(outcomeOf)).toEqual(['unknown', 'failed']);
  });

  test('what could hide a tool call is not passed on, and nonsense for an answer is unknown', async () => {
    const { url, seen } = await service((response) => response.end('<html>'));
    const { send, fb } = await sidecar({
      shop: { url: `${url}/mcp`, protocol: 'mcp', idempotency: { key: 'args.key' } },
    });
    const call = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: refund('o-1') };
    for (const body of [
      [call],
      { ...call, id: undefined },
      { ...call, params: {} },
      `${JSON.stringify(call)}x`,
    ])
      expect((await send('POST /shop', { body })).json()).toHaveProperty('error.code');
    expect(seen).toEqual([]);
    await send('POST /shop/admin', { body: call });
    expect(seen[0].target).toBe('/mcp');
    expect(JSON.parse(seen[0].body).params.arguments.key).toMatch(/^fb_/);
    expect((await fb.events(1)).map(outcomeOf)).toEqual(['unknown']);
  });
});
