import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { readOpenApi } from '../../../src/config/openapi/read.ts';
import { folderWith } from '../../support/folder.ts';
import { serving } from './stage.ts';

const answers = (media: object, status = 200) => ({
  responses: { [status]: { content: { 'application/json': media } }, default: {} },
});
const REFUND = { $ref: '#/components/schemas/refund' };

const SHOP = {
  openapi: '3.1.0',
  servers: [{ url: 'https://{region}.shop.example/v1', variables: { region: { default: 'eu' } } }],
  paths: {
    '/refunds/{refund-id}': { get: answers({ schema: REFUND }), delete: { responses: { 204: {} } } },
    '/refunds/summary': { get: answers({ examples: { one: { value: { total: 3, next_cursor: 'abc' } } } }) },
    '/refunds/{id}:cancel': { post: answers({ example: { state: 'cancelled' } }) },
    '/refunds': {
      post: answers({ schema: REFUND }, 201),
      get: {
        parameters: [{ name: 'order', in: 'query' }],
        ...answers({ schema: { properties: { data: { items: REFUND }, has_more: { const: true } } } }),
      },
    },
  },
  components: {
    schemas: {
      refund: {
        allOf: [{ $ref: 'common/thing.yaml' }],
        properties: {
          order: { type: ['string', 'null'] },
          amount: { type: 'integer', minimum: 50 },
          state: { enum: ['done', 'failed'] },
          error: { type: 'string' },
          parent: REFUND,
        },
      },
    },
  },
};
const COMMON = 'properties: { id: { $ref: "#/$defs/id" } }\n$defs: { id: { example: re_1 } }';

async function shop(routes = {}, text = JSON.stringify(SHOP)) {
  const folder = folderWith({ 'shop.json': text, 'common/thing.yaml': COMMON });
  const { engine, url } = await serving({ openapi: 'shop.json', routes }, [], folder);
  async function call(method: string, path: string, form?: Record<string, string>) {
    const response = await fetch(url + path, { method, ...(form && { body: new URLSearchParams(form) }) });
    return [response.status, response.status === 204 ? undefined : await response.json()];
  }
  return { engine, call };
}

test.each([JSON.stringify, stringify])(
  'a reply is made from the schema, and agrees with the call',
  async (write) => {
    const { engine, call } = await shop({}, write(SHOP));
    expect(await call('POST', '/v1/refunds', { order: 'o-7', amount: '900' })).toEqual([
      201,
      { id: 're_1', order: 'o-7', amount: 900, state: 'done' },
    ]);
    expect(await call('DELETE', '/v1/refunds/re_1')).toEqual([204, undefined]);
    expect(engine.ledger.map(({ route }) => route)).toEqual([
      'POST /v1/refunds',
      'DELETE /v1/refunds/:refund_id',
    ]);
  },
);

test('an agent that reads back finds what it wrote, under an id of its own, and nothing before', async () => {
  const { call } = await shop();
  expect(await call('GET', '/v1/refunds?order=o-8')).toEqual([200, { data: [], has_more: false }]);
  await call('POST', '/v1/refunds', { order: 'o-7' });
  await call('POST', '/v1/refunds', { order: 'o-8' });
  const second = { id: 're_2', order: 'o-8', amount: 50, state: 'done' };
  expect(await call('GET', '/v1/refunds?order=o-8')).toEqual([200, { data: [second], has_more: false }]);
  expect(await call('GET', '/v1/refunds/re_2')).toEqual([200, second]);
});

test('a plain path wins over a parameter, an example has no next page, and the base path may be left out', async () => {
  const { call } = await shop();
  expect(await call('GET', '/refunds/summary')).toEqual([200, { total: 3, next_cursor: null }]);
  expect(await call('POST', '/v1/refunds/re_1:cancel')).toEqual([200, { state: 'cancelled' }]);
});

test('a stated route keeps its identity and its reply, and takes only what it does not state', async () => {
  const { engine, call } = await shop({
    'POST /v1/refunds': { identity: ['body.order'] },
    'GET /v1/refunds/:id': { reply: { mine: true } },
  });
  expect(await call('POST', '/v1/refunds', { order: 'o-7' })).toMatchObject([201, { id: 're_1' }]);
  expect(await call('GET', '/v1/refunds/re_1')).toEqual([200, { mine: true }]);
  expect(engine.ledger).toMatchObject([{ identity: 'order o-7' }]);
});

test('Swagger 2 gives the same operations, with dates left as text', () => {
  const folder = folderWith({
    'a.yaml': `swagger: 2.0
host: shop.example
basePath: /v1
paths:
  /refunds:
    post:
      parameters: [{ name: order, in: formData, type: string, required: true }]
      responses: { 201: { examples: { application/json: { at: 2026-01-01 } } } }`,
  });
  const { origins, operations } = readOpenApi(join(folder, 'a.yaml'));
  expect([origins, operations]).toMatchObject([
    ['https://shop.example'],
    [{ base: '/v1', path: '/refunds' }],
  ]);
  expect(operations[0].inputs()).toMatchObject([{ name: 'order', in: 'body', required: true }]);
  expect(operations[0].success()).toMatchObject({ status: 201, example: { at: '2026-01-01' } });
});

test.each([
  ['{"name": "a-package"}', 'a.json: this is not an OpenAPI description, since it has no `openapi`'],
  ['<html>Not found</html>', 'a.json: this is not an OpenAPI description, since it has no `openapi`'],
  ['{"openapi": "3.0.0",\n"paths": {', 'this is not an OpenAPI description, since it is not valid JSON'],
  ['openapi: 3.0.0\npaths: a: b', 'a.json:2: this is not an OpenAPI description, since it is not valid YAML'],
  ['openapi: 4.0.0', 'only OpenAPI 3 and Swagger 2'],
  ['openapi: 3.0.0', 'has no operation'],
  ['openapi: 3.0.0\npaths: { /a: { $ref: "#/nowhere" } }', 'the $ref "#/nowhere" names nothing'],
  ['openapi: 3.0.0\npaths: { /a: { $ref: "#/paths/~1a" } }', 'leads back to itself'],
  ['openapi: 3.0.0\npaths: { /a: { $ref: "https://a.example/a" } }', 'is not fetched'],
])('%j gets its own message', (text, message) => {
  expect(() => readOpenApi(join(folderWith({ 'a.json': text }), 'a.json'))).toThrow(message);
});
