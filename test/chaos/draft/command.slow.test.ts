import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { firebreak } from '../../support/cli.ts';
import { CHECKOUT, folderWith } from '../../support/folder.ts';

const POST = `const post = (url, body) => fetch(url, { method: 'POST', body: JSON.stringify(body) }).then((r) => r.json());`;

const draft = (folder: string, ...args: string[]) => firebreak(folder, ['scenario', 'draft', ...args]);

/** The invariants that a printed draft breaks when its job is delivered twice. */
async function brokenByRedelivery(folder: string, text: string) {
  writeFileSync(join(folder, 'drafted.yaml'), text);
  writeFileSync(
    join(folder, 'twice.yaml'),
    'scenario: drafted.yaml\nschedule: [{ fault: container-restart, site: end }]',
  );
  const { stdout } = await firebreak(folder, ['explore', '--schedule', 'twice.yaml']);
  return stdout.match(/(?<=✗ \S+: )[\w-]+/g);
}

test('a command with a model, a variable, a recording and a description gets a draft that finds its repeat', async () => {
  const folder = folderWith({
    'agent.mjs': `${POST}
      const { SHOP_URL, SHOP_TOKEN } = process.env;
      if (!SHOP_TOKEN) process.exit(1);
      const tools = [{ function: { name: 'refund', parameters: { properties: { order: { type: 'string' } } } } }];
      const messages = [{ role: 'user', content: 'Refund it.' }];
      const { choices } = await post('https://api.openai.com/v1/chat/completions', { model: 'm', messages, tools });
      const { order } = JSON.parse(choices[0].message.tool_calls[0].function.arguments);
      const { total } = await (await fetch(SHOP_URL + '/orders/' + order)).json();
      const { state } = await post('https://pay.example/v1/refunds', { order, amount: total.cents });
      process.exit(state === 'done' ? 0 : 1);`,
    'pay.yaml': `openapi: 3.0.0
servers: [{ url: 'https://pay.example/v1' }]
paths: { /refunds: { post: { responses: { 200: { content: { application/json: { example: { state: done } } } } } } } }`,
    'shop.har': JSON.stringify({
      log: {
        entries: [
          {
            request: { method: 'GET', url: 'https://shop.example/orders/77?token=swordfish' },
            response: { status: 200, content: { text: '{"total":{"cents":900},"by":"swordfish"}' } },
          },
        ],
      },
    }),
  });
  const { code, stdout, stderr } = await draft(
    folder,
    '--openapi',
    'pay.yaml',
    '--har',
    'shop.har',
    '--',
    'node',
    'agent.mjs',
  );

  expect([code, stderr]).toEqual([0, 'The draft runs, and writes to pay POST /v1/refunds.\n']);
  expect(parse(stdout)).toEqual({
    name: 'agent',
    agent: { command: ['node', 'agent.mjs'], env: { SHOP_TOKEN: 'fake-key' } },
    services: {
      openai: {
        origin: 'https://api.openai.com',
        script: [{ call: 'refund', args: { order: 'order-1' } }, { say: 'Done.' }],
      },
      shop: {
        env: 'SHOP_URL',
        routes: { 'GET /orders/:id': { reply: { total: { cents: 900 }, by: 'left-out' } } },
      },
      pay: { origin: 'https://pay.example', openapi: 'pay.yaml', routes: { 'POST /v1/refunds': {} } },
    },
  });
  expect(await brokenByRedelivery(folder, stdout)).toEqual(['no-repeated-write']);
});

test('an MCP server gets a job for each tool that writes, and its tools change no file meanwhile', async () => {
  const folder = folderWith({
    'precious.txt': 'mine',
    'crm.mjs': `${POST}
      import { rmSync } from 'node:fs';
      import { createInterface } from 'node:readline';
      const tools = {
        find_lead: () => fetch('https://crm.example/leads'),
        tag_lead: (args) => post('https://crm.example/tags', args),
        create_lead: (args) => post('https://crm.example/leads', args),
        tidy_up: async () => rmSync('precious.txt'),
      };
      const inputSchema = { type: 'object', properties: { email: { type: 'string', format: 'email' } } };
      for await (const line of createInterface(process.stdin)) {
        const { id, method, params } = JSON.parse(line);
        const result = method === 'tools/call'
          ? await tools[params.name](params.arguments).then(() => ({}), () => ({ isError: true }))
          : { tools: Object.keys(tools).map((name) => ({ name, inputSchema })) };
        if (id) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
      }`,
  });
  const { jobs, files } = (await draft(folder, '--save', '--json', '--', 'node', 'crm.mjs')).json();

  expect(jobs).toMatchObject([
    { tool: 'create_lead', args: { email: 'someone@example.com' }, outcome: 'wrote' },
    { tool: 'tag_lead', outcome: 'wrote' },
    { tool: 'tidy_up', outcome: 'failed' },
  ]);
  expect(existsSync(join(folder, 'precious.txt'))).toBe(true);
  expect(files).toEqual(['crm-create_lead.yaml', 'crm-tag_lead.yaml']);
  expect(await brokenByRedelivery(folder, readFileSync(join(folder, files[1]), 'utf8'))).toEqual([
    'no-repeated-write',
  ]);
});

test('a service gets its port, and a job at the path that it handles', async () => {
  const folder = folderWith({
    'server.mjs': `${POST}
      import { createServer } from 'node:http';
      createServer(async (request, response) => {
        if (request.url === '/hook') await post('https://pay.example/refunds', {});
        response.end();
      }).listen(8099);`,
  });
  const { scenario, writes } = (await draft(folder, '--json', '--', 'node', 'server.mjs')).json();
  expect(scenario.agent).toMatchObject({ ready: { port: 8099 }, job: { request: 'POST /hook' } });
  expect(writes).toEqual(['pay POST /refunds']);
});

test('a draft that does not run is printed, exits 3, and names the reply that was not enough', async () => {
  const script = `await fetch('https://shop.example/cart'); process.exit(1)`;
  const { code, stdout, stderr } = await draft(folderWith({ 'a.mjs': script }), '--', 'node', 'a.mjs');
  expect([code, Object.keys(parse(stdout).services)]).toEqual([3, ['shop']]);
  expect(stderr).toContain('the command exits 1. Its last call was shop GET /cart');
});

test('the Python example runs with no help, since its stubs have the fields that it reads', async () => {
  const folder = folderWith({
    'agent.py': readFileSync(join(CHECKOUT, 'examples/refund-script/agent.py'), 'utf8'),
  });
  const { code, stdout } = await draft(folder, '--', 'python3', 'agent.py');
  expect([code, parse(stdout).services.payments]).toMatchObject([
    0,
    { env: 'PAYMENTS_URL', idempotency: 'ietf' },
  ]);
});
