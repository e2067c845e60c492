import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Client as SessionClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as SessionTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { describe, expect, onTestFinished, test } from 'vitest';
import { serving } from './stage.ts';

const CRM = {
  protocol: 'mcp',
  idempotency: { style: 'ietf', key: 'args.key' },
  tools: {
    create_lead: { identity: ['args.email'], ids: 'lead_', reply: { email: '$(args.email)' } },
    find_leads: { effect: 'read', list: 'create_lead', envelope: 'leads', filter: ['email'] },
  },
};
const LEAD = { name: 'create_lead', arguments: { email: 'a@example.com' } };
const INFO = { name: 'test', version: '1' };

describe.each([
  ['with sessions', 'initialize', () => new SessionClient(INFO), SessionTransport],
  [
    'of 2026-07-28',
    'server/discover',
    () => new Client(INFO, { versionNegotiation: { mode: { pin: '2026-07-28' } } }),
    StreamableHTTPClientTransport,
  ],
])('the official client %s', (_revision, opening, make, Transport) => {
  async function connected(schedule = []) {
    const { engine, url } = await serving(CRM, schedule);
    const client = make();
    await client.connect(new Transport(new URL(`${url}/mcp`)));
    onTestFinished(() => client.close());
    return { engine, client };
  }

  test('lists and calls tools, each of which is a site of its own', async () => {
    const { engine, client } = await connected();
    expect((await client.listTools()).tools).toMatchObject([
      {
        name: 'create_lead',
        inputSchema: { properties: { email: {} } },
        annotations: { readOnlyHint: false },
      },
      { name: 'find_leads', annotations: { readOnlyHint: true } },
    ]);
    await client.callTool(LEAD);
    const found = await client.callTool({ ...LEAD, name: 'find_leads' });

    expect(found.structuredContent).toEqual({ leads: [{ email: 'a@example.com', id: 'lead_1' }] });
    expect(engine.calls.map(({ route }) => route)).toEqual([
      opening,
      'tools/list',
      'create_lead',
      'find_leads',
    ]);
    expect(engine.ledger).toMatchObject([{ route: 'create_lead', identity: 'email a@example.com' }]);
  });

  test('sees soft-error as isError, and nothing is committed', async () => {
    const { engine, client } = await connected([{ site: 'it create_lead #1', fault: 'soft-error' }]);
    expect(await client.callTool(LEAD)).toMatchObject({
      isError: true,
      content: [{ text: 'The tool failed.' }],
    });
    expect(engine.ledger).toEqual([]);
  });

  test('gets the stored result under its new id when it sends a key again after a lost reply', async () => {
    const { engine, client } = await connected([{ site: 'it create_lead #1', fault: 'lost-reply' }]);
    const keyed = { ...LEAD, arguments: { ...LEAD.arguments, key: 'k-1' } };
    await expect(client.callTool(keyed)).rejects.toThrow(/fetch failed/);
    expect((await client.callTool(keyed)).structuredContent).toMatchObject({ id: 'lead_1' });
    expect(engine.ledger).toHaveLength(1);
  });

  test('is not answered for a tool that has no stub, and the search is told the line to add', async () => {
    const { engine, client } = await connected();
    await expect(client.callTool({ name: 'drop_lead' })).rejects.toThrow(/fetch failed/);
    expect(engine.mistake.message).toContain('drop_lead: { reply: {} }');
  });
});
