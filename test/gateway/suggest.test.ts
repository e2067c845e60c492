import { expect, test } from 'vitest';
import { loadProject } from '../../src/config/project.ts';
import { folderWith } from '../support/folder.ts';
import { inThisProcess } from '../support/in-process.ts';

const DESCRIPTION = `
openapi: 3.0.3
servers: [{ url: 'https://pay.example/v1' }]
paths:
  /orders/{order-id}:
    get:
      parameters: [{ name: order-id, in: path, required: true, schema: { type: integer } }]
      responses: { 200: { description: An order } }
  /refunds:
    post:
      operationId: createRefund
      parameters: [{ name: X-Idempotency-Key, in: header, schema: { type: string } }]
      requestBody:
        content:
          application/json:
            schema:
              required: [order, reason]
              properties:
                order: { type: string }
                reason: { type: string }
                amount: { type: integer, minimum: 1, maximum: 500 }
                speed: { type: string, enum: [now, later] }
      responses:
        201: { content: { application/json: { schema: { properties: { id: { type: string }, email: { type: string } } } } } }
`;

const suggest = (...flags: string[]) =>
  inThisProcess(folderWith({ 'api.yaml': DESCRIPTION }), ['policy', 'suggest', ...flags]);

test('fields that share a name are drafted under the names that the gateway gives them', async () => {
  const shared = DESCRIPTION.replace('name: X-Idempotency-Key, in: header', 'name: order, in: query');
  const { stdout } = await inThisProcess(folderWith({ 'api.yaml': shared }), [
    'policy',
    'suggest',
    '--openapi',
    'api.yaml',
  ]);
  const { tools } = loadProject(folderWith({ 'firebreak.yaml': stdout })).config;
  expect(Object.keys(tools.create_refund.args)).toEqual(expect.arrayContaining(['order', 'query_order']));
});

test('an OpenAPI file gives tools and routes that load as they are', async () => {
  const { stdout } = await suggest('--openapi', 'api.yaml', '--agent', 'bot');
  const { agents, tools } = loadProject(folderWith({ 'firebreak.yaml': stdout })).config;
  expect(agents.bot.upstreams.api).toMatchObject({
    url: 'https://pay.example',
    idempotency: { key: 'headers.X-Idempotency-Key' },
    routes: { 'POST /v1/refunds': 'create_refund', 'GET /v1/orders/:order_id': 'get_orders_order_id' },
  });
  expect(tools).toMatchObject({
    get_orders_order_id: { effect: 'read', args: { order_id: { pseudonym: 'number' } } },
    create_refund: {
      effect: 'write',
      identity: ['order'],
      args: {
        order: 'pseudonym',
        reason: 'prose',
        amount: { int: [1, 500] },
        speed: { enum: ['now', 'later'] },
      },
    },
  });
  expect(tools.create_refund.result).toEqual({ id: 'reference' });
  expect((await suggest('--openapi', 'api.yaml', '--only', '/v1/orders')).stdout).not.toContain(
    'create_refund',
  );
});

test.each([[[]], [['--mcp']], [['a.jsonl', '--openapi', 'api.yaml']]])(
  '%j names no one source',
  async (flags) => {
    expect(await suggest(...flags)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Give one source'),
    });
  },
);
