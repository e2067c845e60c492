import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { Engine } from '../../src/chaos/engine.ts';
import { checkRoutes, Routes, toRoutes } from '../../src/chaos/route-file.ts';
import { requestOf } from '../../stubs/request.ts';
import { fromRequest, json } from '../../stubs/stub.ts';

function serviceOf(stub, now?) {
  const engine = new Engine({ api: stub }, [], now);
  const receive = (request) => engine.receive('api', request, { name: 'pod', kill() {} }).reply;
  const post = (body, headers = {}) =>
    receive({ method: 'POST', target: '/a', headers, text: JSON.stringify(body) });
  return { engine, receive, post };
}
const fromYaml = (routes) => ({ routes: toRoutes(Routes.parse(routes)) });
const KEYED = { 'idempotency-key': 'k' };

test.each([
  ['ietf', 402, 1],
  ['ietf', 500, 1],
  ['stripe', 402, 1],
  ['stripe', 401, 2],
  ['ietf', 429, 2],
])('%s: after a %i, the same key runs the route %i times in all', (idempotency, status, runs) => {
  let ran = 0;
  const { post } = serviceOf({
    idempotency,
    routes: { 'POST /a': { respond: () => json({}, ++ran > 1 ? 200 : status) } },
  });
  post({}, KEYED);
  expect([post({}, KEYED).status, ran]).toEqual([runs === 1 ? status : 200, runs]);
});

test.each([
  ['headers.PayPal-Request-Id', {}, { 'paypal-request-id': 'k' }],
  ['body.key', { key: 'k' }, {}],
])('a key in %s is honoured until `keptFor` has passed', (key, body, headers) => {
  let now = 0;
  const stub = { ...fromYaml({ 'POST /a': {} }), idempotency: { style: 'ietf', key, keptFor: '1h' } };
  const { engine, post } = serviceOf(stub, () => now);
  for (now of [0, 3_600_000, 3_600_001]) post(body, headers);
  expect(engine.calls.map(({ handling }) => handling)).toEqual(['committed', 'deduplicated', 'committed']);
});

test('of a list of routes the first that matches answers, and reads have sites of their own', () => {
  const { engine, post } = serviceOf(
    fromYaml({
      'POST /a': [
        { match: { 'body.query': 'issueDelete' }, name: 'delete' },
        { match: { 'body.query': '^mutation' } },
        { effect: 'read' },
      ],
    }),
  );
  for (const query of ['{ issue }', '\n  mutation { issueCreate }', 'mutation { issueDelete }'])
    post({ query });
  expect(engine.calls.map(({ site, handling }) => `${site} ${handling}`)).toEqual([
    'api POST /a read #1 read',
    'api POST /a #1 committed',
    'api POST /a delete #1 committed',
  ]);
});

test('a route that hides the rest of its list is refused, and so is a broken pattern', () => {
  const [hiding] = checkRoutes(['routes'], Routes.parse({ 'POST /a': [{}, { effect: 'read' }] }));
  expect(hiding.message).toBe('routes.POST /a[0] takes every call. Give it a `match`, or put it last.');
  expect(Routes.safeParse({ 'POST /a': { match: { 'body.a': '(' } } }).success).toBe(false);
});

test('a repeated upsert gets its first reply, and commits nothing', () => {
  const { engine, post } = serviceOf(
    fromYaml({ 'POST /a': { effect: 'idempotent', ids: 't', varies: ['body.at'] } }),
  );
  const replies = [{ n: 1, at: 1 }, { n: 2 }, { n: 1, at: 2 }].map((body) => post(body).text);
  expect([replies, engine.ledger.length]).toEqual([['{"id":"t1"}', '{"id":"t2"}', '{"id":"t1"}'], 2]);
});

test('a multipart form is read as fields, whatever its boundary', async () => {
  const { engine, receive } = serviceOf({
    ...fromYaml({ 'POST /a': { identity: ['body.meta.id'] } }),
    idempotency: 'ietf',
  });
  const body = new FormData();
  for (const to of ['a', 'ü']) body.append('to', to);
  body.append('meta[id]', '7');
  body.append('file', new Blob([Uint8Array.of(255, 0)]), 'a.bin');
  for (const _try of [1, 2])
    receive(await fromRequest(new Request('http://a.invalid/a', { method: 'POST', body, headers: KEYED })));
  expect(engine.calls.map(({ handling }) => handling)).toEqual(['committed', 'deduplicated']);
  expect(engine.ledger).toMatchObject([
    { identity: 'id 7', body: { to: ['a', 'ü'], file: { filename: 'a.bin', size: 2 } } },
  ]);
});

test.each([
  ['is not what it declares', { 'content-encoding': 'gzip' }, Buffer.from('private')],
  ['has an unknown encoding', { 'content-encoding': 'snappy' }, Buffer.from('private')],
  [
    'unpacks to over 32 MiB',
    { 'content-encoding': 'gzip' },
    gzipSync(Buffer.alloc(33 * 2 ** 20), { level: 1 }),
  ],
  ['is no multipart form', { 'content-type': 'multipart/form-data; boundary=b' }, Buffer.from('private')],
])('a body that %s stops the search', (_what, headers, bytes) => {
  const { engine, receive } = serviceOf(fromYaml({ 'POST /a': {} }));
  receive(requestOf('POST', '/a?private', headers, bytes));
  expect(engine.mistake.message).toMatch(/^The body of POST \/a cannot be read/);
});

test.each(['write', 'read'])('the next %s of a batch is no retry of the one that failed', (effect) => {
  const { engine, post } = serviceOf(fromYaml({ 'POST /a': { effect } }));
  engine.arm({ fault: 'unavailable', site: 'api POST /a #1' });
  const owed = ['a', 'b', 'a'].map((item) => post({ item }) && engine.owesRetry('pod'));
  expect(owed).toEqual([true, true, false]);
});

test('a key is honoured for the same request in other words, and refused for another', () => {
  const respond = ({ body }) => json(Object.assign(body, { stored: true }));
  const { receive } = serviceOf({ idempotency: 'ietf', routes: { 'POST /a': { respond } } });
  const sent = [
    ['/a?x=1&y=2', '{"b":1,"c":2}'],
    ['/a?x=1&y=2', '{"b":1,"c":2}'],
    ['/a?y=2&x=1', '{ "c": 2, "b": 1 }'],
    ['/a?x=1&y=3', '{"b":1,"c":2}'],
    ['/a?x=1&y=2', '{"b":1,"c":3}'],
  ];
  expect(
    sent.map(([target, text]) => receive({ method: 'POST', target, headers: KEYED, text }).status),
  ).toEqual([200, 200, 200, 422, 422]);
});

test('a key is refused for the same text under a content type that reads otherwise', () => {
  const { receive } = serviceOf({ idempotency: 'ietf', routes: { 'POST /a': { respond: () => json({}) } } });
  const send = (type) =>
    receive({ method: 'POST', target: '/a', headers: { ...KEYED, 'content-type': type }, text: 'a=1' });
  const types = ['text/plain', 'text/plain; charset=utf-8', 'application/x-www-form-urlencoded'];
  expect(types.map((type) => send(type).status)).toEqual([200, 200, 422]);
});

test('keys that differ only in case or a last slash each answer their own spelling, and the first any other', () => {
  const keys = ['POST /items', 'POST /items/', 'POST /Items', 'POST /a/:id', 'POST /A/:name', 'POST /*rest'];
  const { receive } = serviceOf({
    routes: Object.fromEntries(keys.map((key) => [key, { respond: () => json(keys.indexOf(key)) }])),
  });
  const paths = ['/items', '/items/', '/Items', '/a/X', '/A/x', '/other', '/ITEMS', '/a/x/'];
  const answers = paths.map((target) => receive({ method: 'POST', target, headers: {}, text: '' }).text);
  expect(answers.map(Number)).toEqual([0, 1, 2, 3, 4, 5, 0, 3]);
});
