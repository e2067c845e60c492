import { randomBytes } from 'node:crypto';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { loadProject } from '../../src/config/project.ts';
import { outcomeOf } from '../../src/effects/repeats.ts';
import { KeyMask } from '../../src/gateway/key-mask.ts';
import { freeAddress, listen } from '../../src/pods/listen.ts';
import { settled } from '../../src/policy/event.ts';
import { gapsOf } from '../../src/policy/gaps.ts';
import { leaseDesk } from '../guard/desk.ts';
import { projectWith } from '../store/app.ts';
import { filesHolding } from '../support/folder.ts';
import { gatewayOf, json, ROUTES, service, sidecar, SOON, TOOLS } from './sidecar.ts';

const REFUND = { order: 'o-1', amount: 40, reason: 'It arrived broken.' };
const FORM = { 'content-type': 'application/x-www-form-urlencoded' };
const KEY = 'sk_live_held_by_the_gateway';

async function shop(answer?, upstream = {}, config = {}, options = {}) {
  const { url, seen } = await service(answer);
  return {
    seen,
    origin: url,
    ...(await sidecar({ pay: { url, routes: ROUTES, ...upstream } }, config, options)),
  };
}

async function multipart(fields: Record<string, string | Blob>) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.set(name, value);
  const encoded = new Response(form);
  return { body: Buffer.from(await encoded.arrayBuffer()), headers: Object.fromEntries(encoded.headers) };
}

describe('keys', () => {
  test('one act has one key in any wording, format or pod, and another job has another', async () => {
    const { send, seen, fb } = await shop();
    const other = await gatewayOf(fb);
    const job = 'tické-1';
    const baggage = `a=b, firebreak.work_id=${encodeURIComponent(job)};x`;
    await send('POST /pay/refunds', { job, body: REFUND, headers: { 'idempotency-key': 'minted' } });
    await other.send('POST /pay/refunds', { body: { ...REFUND, reason: 'Broken.' }, headers: { baggage } });
    await send('POST /pay/refunds', { job, body: 'order=o-1&amount=40', headers: FORM });
    await send('POST /pay/refunds', { job, ...(await multipart({ order: 'o-1', amount: '40' })) });
    await send('POST /pay/refunds?order=o-1&amount=40', { job });
    const zipped = { body: gzipSync(JSON.stringify(REFUND)), headers: { 'content-encoding': 'gzip' } };
    await send('POST /pay/refunds', { job, ...zipped });
    await send('POST /pay/refunds', { job: 't-2', body: REFUND });

    const keys = seen.map(({ headers }) => headers['idempotency-key']);
    expect(keys[0]).toMatch(/^fb_/);
    expect(keys.map((key) => key === keys[0])).toEqual([true, true, true, true, true, true, false]);
    expect(seen[0].headers).not.toHaveProperty('firebreak-work-id');
    const events = await fb.events(7);
    expect(events.map(({ args }) => args.amount)).toEqual(Array(7).fill(40));
    expect(new Set(events.map(({ identity }) => identity)).size).toBe(1);
    expect(filesHolding(join(fb.root, '.firebreak'), ['arrived broken', job])).toEqual([]);
  });

  test("a key in the body replaces the agent's own, and changes no other byte", async () => {
    const { send, seen } = await shop(undefined, { idempotency: { key: 'body.key' } });
    const text = (key: string) => `{ "n": 12345678901234567890,\n "key": "${key}" }`;
    await send('POST /pay/files', { job: 'j', body: text('a') });
    await send('POST /pay/files', { job: 'j', body: text('b') });
    await send('POST /pay/refunds', { job: 'j', body: 'key=a&order=o%2D1', headers: FORM });
    await send('POST /pay/refunds', { job: 'j', ...(await multipart({ key: 'a', order: 'o-1' })) });
    const { key } = JSON.parse(seen[0].body);
    expect(key).toMatch(/^fb_/);
    expect([seen[0].body, seen[1].body]).toEqual([text(key), text(key)]);
    const form = await new Response(seen[3].bytes, { headers: seen[3].headers }).formData();
    expect([...form.keys()]).toEqual(['key', 'order']);
    expect(seen[2].body.split('key=')).toEqual(['order=o%2D1&', form.get('key')]);
    expect(await send('POST /pay/files', { job: 'j', body: 'plain' })).toMatchObject({ status: 415 });
  });

  test('writes that differ only in a field of a shared name, or in an index, are different acts', async () => {
    const tools = { add: { args: { id: 'pseudonym', body_id: 'pseudonym' } } };
    const { send, seen, fb } = await shop(undefined, { routes: { 'POST /lists/:id': 'add' } }, { tools });
    for (const id of ['ada', 'bob']) {
      await send('POST /pay/lists/1', { job: 'j', body: { id } });
      await send(`POST /pay/lists/1?id=${id}`, { job: 'j' });
    }
    for (const body of ['n[3]=1', 'n[7]=1'])
      await send('POST /pay/lists/1', { job: 'j', body, headers: FORM });
    expect(new Set(seen.map(({ headers }) => headers['idempotency-key'])).size).toBe(6);
    expect(Object.keys((await fb.events(6))[0].args)).toEqual(['id', 'body_id']);
  });

  test.each([
    ['headers.key', (key) => ({ headers: { key }, body: REFUND }), ({ headers }) => headers.key],
    [
      'body.key',
      (key) => ({ headers: FORM, body: new URLSearchParams({ order: 'o-1', key }).toString() }),
      ({ body }) => new URLSearchParams(body).get('key'),
    ],
  ])("with only a trace, the agent's first key in %s is kept", async (place, withKey, keyIn) => {
    const { send, seen } = await shop(undefined, { idempotency: { key: place } });
    for (const [trace, key] of [
      ['a', 'own&1'],
      ['b', 'own&1'],
      ['b', 'minted anew'],
    ]) {
      const { headers, body } = withKey(key);
      const traceparent = `00-${trace.repeat(32)}-${'1'.repeat(16)}-01`;
      await send('POST /pay/refunds', { body, headers: { ...headers, traceparent } });
    }
    expect(seen.map(keyIn)).toEqual(Array(3).fill('own&1'));
  });

  test('two uploads that differ are two acts, even past the limit of what is read', async () => {
    const { send, seen, fb } = await shop();
    const large = (last: number) => Buffer.concat([Buffer.alloc(5 * 2 ** 20), Buffer.of(last)]);
    for (const body of [Buffer.of(255, 1), Buffer.of(255, 2), large(1), large(2)])
      await send('POST /pay/files', { job: 'j', body });
    for (const file of ['a', 'b'])
      await send('POST /pay/files', { job: 'j', ...(await multipart({ f: new Blob([file]) })) });
    const form = await multipart({ order: 'o-1', receipt: new Blob([large(3)]) });
    await send('POST /pay/refunds', { job: 'j', ...form });
    const keys = seen.map(({ headers }) => headers['idempotency-key']);
    expect(keys.map(Boolean)).toEqual([true, true, false, false, true, true, true]);
    expect(new Set(keys.filter(Boolean)).size).toBe(5);
    expect(seen[3].bytes.equals(large(2)) && seen[6].bytes.equals(form.body)).toBe(true);
    expect((await fb.events(7))[2]).not.toHaveProperty('identity');
  });
});

describe('what passes', () => {
  test('bytes, compression, statuses and cookies arrive as they were sent', async () => {
    const zipped = gzipSync(JSON.stringify({ days: 9 }));
    const { send, seen, fb } = await shop((response, { target, bytes }) =>
      target.startsWith('/orders')
        ? response.writeHead(200, { 'content-encoding': 'gzip', 'set-cookie': ['a=1', 'b=2'] }).end(zipped)
        : response.writeHead(418).end(bytes),
    );
    const body = randomBytes(300_000);
    const echoed = await send('PUT /pay/a%20b?x=%41&x', { body });
    expect([echoed.status, echoed.bytes.equals(body), seen[0].target]).toEqual([418, true, '/a%20b?x=%41&x']);
    expect(await send('GET /pay/orders/7')).toMatchObject({
      bytes: zipped,
      headers: { 'set-cookie': ['a=1', 'b=2'] },
    });
    await send('GET /pay/other');
    expect(await fb.events(3)).toMatchObject([
      { effect: 'write', name: expect.stringMatching(/^ps_/), http_status: 418 },
      { effect: 'read', name: 'lookup', result: { days: 9 } },
      { effect: 'read', name: 'undeclared read' },
    ]);
  });

  test('a stream arrives as it is made', async () => {
    let open;
    const { url } = await shop((response) => (open = response).writeHead(200).write('first'));
    const reader = (await fetch(`${url}/pay/feed`)).body.getReader();
    expect(Buffer.from((await reader.read()).value).toString()).toBe('first');
    await reader.cancel();
    await expect.poll(() => open.destroyed, SOON).toBe(true);
  });

  test('a redirect is never followed, and one within the upstream leads back through the gateway', async () => {
    const elsewhere = await service();
    const { send } = await shop((response, { target, headers }) =>
      response
        .writeHead(307, { location: target === '/out' ? `${elsewhere.url}/x` : `http://${headers.host}/b?c` })
        .end(),
    );
    expect((await send('GET /pay/out')).headers.location).toBe(`${elsewhere.url}/x`);
    expect((await send('GET /pay/in')).headers.location).toBe('/pay/b?c');
    expect(elsewhere.seen).toEqual([]);
  });

  test('the whole address of what was made stays a whole address', async () => {
    const { send, url } = await shop((response, { headers }) =>
      response.writeHead(201, { location: `http://${headers.host}/refunds/1` }).end(),
    );
    expect((await send('POST /pay/refunds', { body: REFUND })).headers.location).toBe(`${url}/pay/refunds/1`);
  });

  test('a link to the next page leads through the gateway, and one to another host stays', async () => {
    const other = '<https://docs.example/a>; rel="help"';
    const { send, url } = await shop((response, { headers }) =>
      response.writeHead(200, { link: `<http://${headers.host}/orders?page=2>; rel="next", ${other}` }).end(),
    );
    expect((await send('GET /pay/orders')).headers.link).toBe(
      `<${url}/pay/orders?page=2>; rel="next", ${other}`,
    );
  });
});

describe('halts', () => {
  test('a halt stops writes, named or not, and lets reads through', async () => {
    const { send, seen, fb } = await shop();
    await fb.halt();
    for (const [line, how] of [
      ['POST /pay/refunds', { body: REFUND }],
      [
        'DELETE /pay/anything',
        { body: randomBytes(6 * 2 ** 20), headers: { 'transfer-encoding': 'chunked' } },
      ],
      ['GET /pay/orders/1', { headers: { 'x-http-method-override': 'DELETE' } }],
    ]) {
      const refused = await send(line, how);
      expect([refused.status, refused.json().error.code]).toEqual([403, 'halt']);
    }
    expect(await send('GET /pay/orders/1')).toMatchObject({ status: 200 });
    expect(await send('OPTIONS /pay/refunds')).toMatchObject({ status: 200 });
    expect(seen).toHaveLength(2);
  });

  test("a tool's halt holds for each spelling of its path", async () => {
    const { send, seen, fb } = await shop();
    await send('GET /healthz');
    await fb.halt(['refund']);
    for (const path of [
      '/refunds/',
      '//refunds',
      '/REFUNDS',
      '/%72efunds',
      '/x/../refunds',
      '/x/%2e%2E/refunds',
      '/refunds#',
    ])
      expect([400, 403]).toContain((await send(`POST /pay${path}`, { body: REFUND })).status);
    expect(seen).toEqual([]);
  });

  test('a write that a halt cuts off is unknown, and the agent is told so', async () => {
    const { send, seen, fb } = await shop(() => {});
    const sending = send('POST /pay/refunds', { body: REFUND });
    await expect.poll(() => seen, SOON).toHaveLength(1);
    await fb.halt();
    expect((await sending).json().error).toMatchObject({
      code: 'unknown',
      message: expect.stringContaining('halted'),
    });
    expect((await fb.events(1)).map(outcomeOf)).toEqual(['unknown']);
  });
});

test('once and limit hold across gateways, and a write that was turned down uses up neither', async () => {
  const tools = {
    ...TOOLS,
    refund: { ...TOOLS.refund, once: '1h', limit: { sum: 'amount', max: 100, per: '1h' } },
  };
  const answer = (response, { body }) => json(response, {}, body.includes('bad') ? 422 : 200);
  const { send, seen, fb } = await shop(answer, {}, { tools });
  const other = await gatewayOf(fb);
  const refund = (through, body) => through('POST /pay/refunds', { body, headers: FORM });
  expect((await refund(send, 'order=o-1&amount=60&reason=bad')).status).toBe(422);
  expect((await refund(send, 'order=o-1&amount=60')).status).toBe(200);
  await fb.events(2);
  expect((await refund(other.send, 'order=o-1&amount=1')).json().error).toMatchObject({ code: 'repeat' });
  expect((await refund(other.send, 'order=o-2&amount=60')).json().error).toMatchObject({ code: 'limit' });
  expect(seen).toHaveLength(2);
});

test.each([
  ['its status', (response) => response.writeHead(400).write(' ') && setTimeout(() => response.end(), 10)],
  ['its body', (response) => response.end('{"status":"error"}')],
  ['its chunks', (response) => response.write('{"status":') && response.end('"error"}')],
  ['the gateway, when nothing is there', undefined],
])('the claim of a write is let go before %s tells the agent that it failed', async (_by, answer) => {
  const tools = { ...TOOLS, refund: { ...TOOLS.refund, once: '1h' } };
  const down = { url: `http://${await freeAddress('127.0.0.1', 0)}` };
  const { url, fb } = await shop(answer, answer ? {} : down, { tools });
  fb.delayClaims();
  const response = await fetch(`${url}/pay/refunds`, { method: 'POST', body: JSON.stringify(REFUND) });
  if (response.ok) await response.json();
  expect(await fb.claims()).toEqual(['let-go']);
});

test('a write is not sent if the lease has lapsed since it was let through', async () => {
  const desk = await leaseDesk();
  const { send, seen } = await shop(undefined, {}, {}, { server: { url: desk.url, token: 'token' } });
  await desk.grant();
  // As if the process froze while it made its connection.
  const freeze = () => desk.skipLease();
  subscribe('undici:client:beforeConnect', freeze);
  onTestFinished(() => void unsubscribe('undici:client:beforeConnect', freeze));
  const answer = await send('POST /pay/refunds', { body: REFUND });
  expect([answer.status, answer.json().error.code, seen]).toEqual([503, 'no-lease', []]);
  await expect.poll(() => settled(desk.events), SOON).toMatchObject([{ refused: 'no-lease' }]);
});

test('a write that a halt stops on its way to a connection counts as refused, and as no effect', async () => {
  const stalled = createServer((socket) => socket.on('error', () => {}).resume());
  onTestFinished(() => void stalled.close());
  const { send, fb } = await shop(undefined, {
    url: `https://127.0.0.1:${await listen(stalled, '127.0.0.1', 0)}`,
  });
  const sending = send('POST /pay/refunds', { body: REFUND, job: 'job-1' });
  await expect.poll(fb.stored, SOON).toMatchObject([{ unfinished: true }]);
  await fb.halt();
  expect((await sending).json().error.code).toBe('halt');
  expect(await fb.events(1)).toMatchObject([{ code: 'denied', refused: 'halt' }]);
  expect(await fb.store.selectFrom('events').select(['is_write', 'act']).execute()).toEqual([
    { is_write: 0, act: null },
  ]);
});

test('a write that is pipelined behind another is not sent once its caller has left', async () => {
  const open = [];
  const { url, fb, send } = await shop((response, { method }) =>
    method === 'GET' ? response.end() : open.push(response),
  );
  const write = 'POST /pay/refunds HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n{}';
  const socket = connect(Number(new URL(url).port), '127.0.0.1');
  socket.write(write + write);
  await expect.poll(() => open, SOON).not.toEqual([]);
  socket.destroy();
  await send('GET /pay/x');
  for (const response of open) json(response, { note: 'x'.repeat(200_000) });
  expect((await fb.events(2)).map(({ code }) => code)).toEqual(['ok', 'ok']);
  expect(open).toHaveLength(1);
});

describe('an upstream in trouble', () => {
  test.each([
    ['closed', 'end', 'ok'],
    ['reset', 'resetAndDestroy', 'unknown'],
  ])('an answer of no length whose connection is %s', async (_how, close, outcome) => {
    let upstream;
    const old = createServer((socket) =>
      (upstream = socket).once('data', () =>
        socket.write('HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nrow 1'),
      ),
    );
    onTestFinished(() => void old.close());
    const { url, fb } = await sidecar({
      old: { url: `http://127.0.0.1:${await listen(old, '127.0.0.1', 0)}` },
    });
    const response = await fetch(`${url}/old/rows`, { method: 'POST' });
    upstream[close]();
    expect(
      await response.text().then(
        () => 'ok',
        () => 'unknown',
      ),
    ).toBe(outcome);
    expect((await fb.events(1)).map(outcomeOf)).toEqual([outcome]);
  });

  test('each gets a clear error and its true outcome, is called once, and holds up no other', async () => {
    const [hangsUp, slow, errs, rejects, sound] = await Promise.all([
      service((response) => response.destroy()),
      service(() => {}),
      service((response) => json(response, {}, 503)),
      service((response) => json(response, {}, 422)),
      service(),
    ]);
    const babbler = createServer((socket) =>
      socket.on('error', () => {}).once('data', () => socket.end('+OK ready\r\n')),
    );
    onTestFinished(() => void babbler.close());
    const urls = {
      down: `http://${await freeAddress('127.0.0.1', 0)}`,
      nonsense: `http://127.0.0.1:${await listen(babbler, '127.0.0.1', 0)}`,
      hangsUp: hangsUp.url,
      errs: errs.url,
      rejects: rejects.url,
      sound: sound.url,
    };
    const upstreams = Object.entries(urls).map(([name, url]) => [name, { url, routes: ROUTES }]);
    const { send, fb } = await sidecar({
      ...Object.fromEntries(upstreams),
      slow: { url: slow.url, routes: ROUTES, timeout: '300ms' },
      stuck: { url: slow.url },
    });
    const leaving = new AbortController();
    const stuck = send('GET /stuck/x', { signal: leaving.signal }).catch(() => {});
    const answers = [];
    for (const name of [...Object.keys(urls), 'slow']) {
      const answer = await send(`POST /${name}/refunds`, { body: REFUND });
      answers.push(`${answer.status} ${answer.json().error?.message ?? ''}`);
    }
    expect(answers).toEqual([
      expect.stringMatching(/^502 .*down.*ECONNREFUSED.*Nothing was sent/),
      expect.stringMatching(/^502 .*does not speak HTTP.*may have taken effect/),
      expect.stringMatching(/^502 .*hung up.*may have taken effect/),
      '503 ',
      '422 ',
      '200 ',
      expect.stringMatching(/^504 .*within 300 ms.*may have taken effect/),
    ]);
    expect((await fb.events(7)).map(outcomeOf).join(' ')).toBe(
      'failed unknown unknown unknown failed ok unknown',
    );
    expect([hangsUp.seen.length, errs.seen.length]).toEqual([1, 1]);
    leaving.abort();
    await stuck;
  });

  test('an answer that does not show a write to be done is not recorded as ok', async () => {
    const answers = [
      [200, '\uFEFF{"status":"error"}', 'failed'],
      [200, '<!DOCTYPE html><title>Sign in</title>', 'unknown'],
      [200, '{"id":"re_', 'unknown'],
      [302, '', 'unknown'],
      [303, '', 'ok'],
      [200, 'ok', 'ok'],
      [204, '', 'ok'],
    ] as const;
    const { send, fb } = await shop((response, { body }) => {
      const [status, text] = answers[JSON.parse(body).order];
      response.writeHead(status).end(text);
    });
    for (const order of answers.keys()) await send('POST /pay/refunds', { body: { order } });
    expect((await fb.events(answers.length)).map(outcomeOf)).toEqual(answers.map((answer) => answer[2]));
  });

  test('a write whose agent stops waiting is still followed to its answer', async () => {
    let open;
    const { send, fb } = await shop((response) => (open = response));
    const leaving = new AbortController();
    const sending = send('POST /pay/refunds', { body: REFUND, signal: leaving.signal });
    await expect.poll(() => open, SOON).toBeDefined();
    leaving.abort();
    await expect(sending).rejects.toThrow('aborted');
    await send('GET /healthz');
    json(open, { id: 're_9' });
    expect(await fb.events(1)).toMatchObject([{ code: 'ok', result: { id: expect.any(String) } }]);
  });
});

describe('traces', () => {
  test('the calls of a job are one trace, through any gateway, and a lost one is a gap', async () => {
    const { send, fb } = await shop();
    const other = await gatewayOf(fb);
    const traceparent = `00-${'ab'.repeat(16)}-${'cd'.repeat(8)}-01`;
    await send('GET /pay/orders/1', { job: 'j' });
    await send('POST /pay/refunds', { job: 'j', body: REFUND });
    await other.send('GET /pay/orders/1', { job: 'j' });
    await send('GET /pay/orders/1', { headers: { traceparent } });
    await send('GET /pay/orders/1');
    const events = await fb.events(5);
    const ofJob = events.filter(({ work_id }) => work_id);
    expect(ofJob.map(({ trace_id }) => trace_id)).toEqual(Array(3).fill(ofJob[0].trace_id));
    expect(new Set(events.map(({ trace_id }) => trace_id))).toEqual(
      new Set([ofJob[0].trace_id, 'ab'.repeat(16), expect.any(String)]),
    );
    expect(gapsOf(ofJob)).toEqual([]);
    expect(gapsOf(ofJob.filter((event) => event !== ofJob.find(({ name }) => name === 'lookup')))).toEqual([
      { kind: 'missing-events', count: 1 },
    ]);
  });
});

describe("an upstream's key", () => {
  const HELD = { headers: { authorization: { file: 'pay.key', scheme: 'Bearer' } } };

  test('is sent in place of the agent’s, follows a rotation, and is blotted out of an answer', async () => {
    const { send, seen, fb } = await shop(
      (response, { headers }) =>
        response.writeHead(401, { 'x-got': headers.authorization }).end(`Bad: ${headers.authorization}`),
      HELD,
      { files: { 'pay.key': `${KEY}\n` } },
    );
    const answer = await send('GET /pay/x', { headers: { authorization: 'Bearer own' } });
    expect([answer.text, answer.headers['x-got']].join()).toMatch(/^Bad: Bearer \*+,Bearer \*+$/);
    writeFileSync(join(fb.root, 'pay.key'), 'rotated-key-2');
    await send('GET /pay/x');
    expect(seen.map(({ headers }) => headers.authorization)).toEqual([
      `Bearer ${KEY}`,
      'Bearer rotated-key-2',
    ]);
    writeFileSync(join(fb.root, 'pay.key'), '');
    expect((await send('GET /pay/x')).json().error.message).toMatch(
      /pay.key should hold a secret.*Nothing was sent/,
    );
  });

  test('is blotted out of each of many answers at once, which end whole, and are each recorded with their call', async () => {
    // Each ends as the key begins, so the mask is still holding bytes back when the last chunk comes.
    const answerTo = (amount, key) => `${'x'.repeat(amount * 2000)} ${key} ${amount} ${KEY.slice(0, 5)}`;
    const { send, fb } = await shop(
      (response, { body }) => {
        const { amount } = JSON.parse(body);
        const text = answerTo(amount, KEY);
        response.writeHead(200 + (amount % 3), amount % 4 ? { 'content-length': text.length } : {}).end(text);
      },
      HELD,
      { files: { 'pay.key': KEY } },
    );
    const amounts = Array.from({ length: 64 }, (_, amount) => amount);
    const answers = await Promise.all(
      amounts.map((amount) =>
        send('POST /pay/refunds', { body: { order: `o-${amount}`, amount }, job: 'job-1' }),
      ),
    );
    expect(answers.map(({ text }) => text)).toEqual(
      amounts.map((amount) => answerTo(amount, '*'.repeat(KEY.length))),
    );
    const statuses = new Map(
      (await fb.events(64)).map(({ args, http_status }) => [args.amount, http_status]),
    );
    expect(statuses).toEqual(new Map(amounts.map((amount) => [amount, 200 + (amount % 3)])));
  });

  test('is blotted out of a compressed answer, and when it is escaped', async () => {
    const key = 'c2VjcmV0/a2V5+MQ==';
    const padding = randomBytes(2 ** 20).toString('hex');
    const zipped = gzipSync(`${padding} ${key} ${encodeURIComponent(key)} ${key.replace('/', '\\/')}`);
    const { send, seen, fb } = await shop(
      (response, { target }) =>
        response
          .writeHead(200, { 'content-encoding': 'gzip' })
          .end(target === '/cut' ? zipped.subarray(0, 999) : zipped),
      HELD,
      { files: { 'pay.key': key } },
    );
    const { text, headers } = await send('GET /pay/x', { headers: { 'accept-encoding': 'dcb, gzip' } });
    expect(text.replace(padding, '')).toMatch(/^( \*+){3}$/);
    expect([seen[0].headers['accept-encoding'], headers['content-encoding']]).toEqual(['gzip', undefined]);
    expect(await send('HEAD /pay/x')).toMatchObject({ status: 200 });
    await expect(send('POST /pay/cut')).rejects.toMatchObject({ code: 'ECONNRESET' });
    expect((await fb.events(3)).map(outcomeOf)).toEqual(['ok', 'ok', 'unknown']);
  });

  test('is blotted out wherever the chunks divide it', () => {
    const parts = fc.array(fc.constantFrom(KEY, 'sk_', 's', ' and ', KEY.slice(0, -1), '\n'));
    fc.assert(
      fc.property(parts, fc.integer({ min: 1, max: 40 }), (words, size) => {
        const [text, mask] = [words.join(''), new KeyMask([KEY])];
        const chunks = text.match(new RegExp(`.{1,${size}}`, 'gs')) ?? [];
        const passed = chunks.map((chunk) => mask.next(Buffer.from(chunk)).toString()).join('');
        expect(passed + (mask.rest()?.toString() ?? '')).toBe(text.replaceAll(KEY, '*'.repeat(KEY.length)));
      }),
    );
  });

  test('is lent to no undeclared upstream and no web page', async () => {
    const { send, seen, origin } = await shop();
    expect((await send('GET /other/x')).json().error.message).toContain('/pay');
    expect((await send(`GET ${origin}/x`)).status).toBe(404);
    expect((await send('GET /pay/x', { headers: { origin: 'https://site.example' } })).status).toBe(403);
    expect((await send('GET /pay/x', { headers: { host: 'site.example' } })).status).toBe(403);
    expect((await send('TRACE /pay/x')).status).toBe(405);
    expect(seen).toEqual([]);
  });

  test('beyond loopback needs a token, which no upstream is shown', async () => {
    const { send, seen, fb } = await shop(undefined, {}, {}, { token: 'the-token' });
    await expect(gatewayOf(fb, { host: '0.0.0.0' })).rejects.toThrow('FIREBREAK_GATEWAY_TOKEN');
    expect((await send('GET /pay/x', { headers: { authorization: 'Bearer wrong' } })).status).toBe(401);
    expect((await send('GET /healthz')).status).toBe(200);
    await send('GET /pay/x', { headers: { authorization: 'Bearer the-token' } });
    await send('GET /pay/x', { headers: { 'firebreak-gateway-token': 'the-token', authorization: 'own' } });
    expect(seen.map(({ headers }) => headers.authorization)).toEqual([undefined, 'own']);
    expect(JSON.stringify(seen)).not.toContain('the-token');
  });
});

test.each([
  [{ routes: { 'POST /refunds': 'refnud' } }, 'Did you mean "refund"?'],
  [{ routes: { 'GET /orders/{id}': 'lookup' } }, 'must be a method and a path'],
  [{ headers: { authorization: 'sk_live_1' } }, 'never the secret itself'],
  [{ protocol: 'mcp', idempotency: { key: 'body.key' } }, 'args.NAME or _meta.NAME'],
  [{ url: 'https://me:secret@pay.example' }, 'no user name or password'],
])('a mistake in an upstream is named: %j', (upstream, complaint) => {
  const agents = { bot: { upstreams: { pay: { url: 'https://pay.example', ...upstream } } } };
  expect(() => loadProject(projectWith({ agents, tools: TOOLS }))).toThrow(complaint);
});
