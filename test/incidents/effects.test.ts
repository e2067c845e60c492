import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { readJsonLines } from '../support/folder.ts';
import { PATIENCE } from '../support/server.ts';
import { sharedServer } from './shared-server.ts';

const fb = sharedServer(() => ({
  teams: { 'on-call': { members: ['responder-1'] } },
  agents: { doubler: {}, thrower: {}, gappy: {}, early: {}, ledger: {}, witness: {}, reported: {} },
  tools: {
    lookup: { effect: 'read' },
    refund: {
      effect: 'write',
      identity: ['order'],
      failsWhen: '^Error',
      args: { order: 'pseudonym' },
      result: { id: 'reference' },
    },
  },
}));

/** Captures one job with the real guard, and stores its events once `edit` has had them. */
async function capture(agent, job, edit = (events) => events) {
  const file = join(fb.root, `${agent}.jsonl`);
  const guard = fb.guard(agent, { file, lease: 'none' });
  const refund = guard.tool('refund', ({ id, answer }) => answer?.() ?? { id }, { timeoutMs: 20 });
  const lookup = guard.tool('lookup', () => ({}));
  await guard.run({ input: {}, workId: 'job-1' }, () => job({ refund, lookup }));
  await guard.close();
  expect(await fb.api('events', { agent, events: edit(readJsonLines(file)) })).toMatchObject({ status: 200 });
}

const review = (agent) => ({ id: 'review', action: 'review-effects', with: { agent } });

test('400 duplicates take one command, and an incident closes only when nothing is left', async () => {
  await capture('doubler', async ({ refund, lookup }) => {
    await lookup({});
    await refund({ order: 'o-2', answer: () => new Promise(() => {}) }).catch(() => {});
    for (let n = 0; n <= 400; n++) await refund({ order: 'o-1', id: `re_${n}` });
  });
  const id = await fb.run([review('doubler'), { id: 'fix', action: 'manual', needs: [] }]);
  const { proof, takes } = await fb.reaches(id, 'review', 'waiting');
  expect(proof).toContain('402 writes in the window: 400 repeated, 1 of unknown outcome');
  expect(takes).not.toContain('done');
  const { effects } = await fb.api(`incidents/${id}/effects`);
  const first = effects[401];
  expect(effects.slice(399)).toMatchObject([
    { repeats: first.id },
    { outcome: 'unknown' },
    { outcome: 'ok', repeats: null },
  ]);

  const all = { disposition: 'rightful', reason: 'Looked up.', all: true };
  expect(await fb.api(`incidents/${id}/dispositions`, all, await fb.tokenFor('outsider'))).toMatchObject({
    status: 403,
  });
  expect(await fb.api(`incidents/${id}/dispositions`, { ...all, ids: ['0'] })).toMatchObject({ status: 400 });
  expect(
    await fb.cli('incident', 'effects', id, '--repeats', '--dispose', 'reversed', '--reason', 'Clawed back.'),
  ).toMatchObject({ stdout: 'Marked 400 writes as reversed.\n' });
  expect(await fb.cli('incident', 'close', id)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/fix \(on-call\) is waiting[^]*2 writes have no disposition/),
  });

  expect(await fb.api(`incidents/${id}/dispositions`, all)).toMatchObject({ disposed: 2 });
  await fb.reaches(id, 'review', 'verified');
  const { markdown } = await fb.api(`incidents/${id}/report`);
  expect(markdown).toMatch(/refund \| reversed .* \| 400 \|\n.*refund \| rightful .* \| 2 \|/);
  expect(await fb.api(`incidents/${id}/close`, {})).toMatchObject({ status: 409 });
  await fb.decide(id, 'fix', 'skip');
  expect(await fb.api(`incidents/${id}/close`, {})).toMatchObject({ state: 'closed' });
});

test('a write that threw may have landed, so what follows it is a repeat; one that was turned down did not', async () => {
  const throws = (status) => () => Promise.reject(Object.assign(new Error('No.'), { status }));
  await capture('thrower', async ({ refund }) => {
    for (const answer of [throws(403), () => 'Error: no such order', throws(500), undefined])
      await refund({ order: 'o-1', answer }).catch(() => {});
  });
  const { effects } = await fb.api(`incidents/${await fb.run([review('thrower')])}/effects`);
  expect(effects.map(({ outcome, repeats }) => [outcome, repeats])).toEqual([
    ['ok', effects[1].id],
    ['unknown', null],
    ['failed', null],
    ['failed', null],
  ]);
});

test('a write whose trace lost an event is marked, and skipping the review does not excuse it', async () => {
  await capture(
    'gappy',
    async ({ refund, lookup }) => [await lookup({}), await refund({ order: 'o-1' })],
    (events) => events.filter(({ name }) => name !== 'lookup'),
  );
  const id = await fb.run([review('gappy')]);
  expect((await fb.reaches(id, 'review', 'waiting')).proof).toContain('gaps in 1 trace');
  expect((await fb.api(`incidents/${id}/effects`)).effects).toMatchObject([{ hasGap: true }]);
  await fb.decide(id, 'review', 'skip');
  expect((await fb.api(`incidents/${id}/close`, {})).error).toContain('1 write has no disposition');
});

test('a wider window brings earlier writes in and opens the review again, and it never narrows', async () => {
  const earlier = (events) => events.map((event) => ({ ...event, started_at: event.started_at - 7_200_000 }));
  await capture('early', ({ refund }) => refund({ order: 'o-1' }), earlier);
  const id = await fb.run([review('early')]);
  expect((await fb.reaches(id, 'review', 'waiting')).proof).toContain('holds no trace of early');
  expect((await fb.cli('incident', 'effects', id, '--since', '3h', '--json')).json().effects).toHaveLength(1);
  await expect
    .poll(async () => (await fb.reaches(id, 'review', 'waiting')).proof, PATIENCE)
    .toMatch(/^1 write.* no disposition\.$/);
  await fb.api(`incidents/${id}/window`, { sinceMs: 1000 });
  expect((await fb.api(`incidents/${id}/effects`)).effects).toHaveLength(1);
});

test('a runbook that acts on no agent does not claim that there were no writes', async () => {
  const id = await fb.run([{ id: 'fix', action: 'manual' }]);
  expect((await fb.cli('incident', 'effects', id)).stdout).toContain('no writes were looked for');
});

test('the spreadsheet reveals references as text, to a responder alone, and is audited', async () => {
  await capture('ledger', async ({ refund }) => {
    for (const id of ['re_1', '=SUM(A1,"x")']) await refund({ order: 'o-1', id });
  });
  const id = await fb.run([review('ledger')]);
  expect(JSON.stringify(await fb.api(`incidents/${id}/effects`))).not.toContain('re_1');
  expect(
    await fb.api(`incidents/${id}/effects/revealed`, undefined, await fb.tokenFor('reader', 'viewer')),
  ).toMatchObject({ status: 403 });
  const { csv } = await fb.api(`incidents/${id}/effects/revealed`);
  expect(parse(csv, { columns: true }).map((row) => row['result.id'])).toEqual([`'=SUM(A1,"x")`, 're_1']);
  expect(
    parse((await fb.cli('incident', 'effects', id, '--csv', '--repeats')).stdout, { columns: true }),
  ).toHaveLength(1);
  const { entries } = await fb.api('audit');
  expect(entries.filter(({ action, object }) => action === 'effects.reveal' && object === id)).toHaveLength(
    2,
  );
});

test("evidence is the window's traces under a hash that the exported file has too", async () => {
  await capture('witness', ({ refund }) => refund({ order: 'o-private' }));
  const id = await fb.run([{ id: 'keep', action: 'preserve-evidence', with: { agent: 'witness' } }]);
  const { proof } = await fb.reaches(id, 'keep', 'verified');
  const [{ hash, file }] = (await fb.cli('incident', 'evidence', id, '--json')).json().bundles;
  const bytes = readFileSync(file);
  expect(createHash('sha256').update(bytes).digest('hex')).toBe(hash);
  expect(proof).toContain(hash.slice(0, 16));
  expect(JSON.parse(bytes)).toMatchObject({ version: 1, traces: [[{ kind: 'run' }, { name: 'refund' }]] });
  expect(bytes.includes('o-private')).toBe(false);
});

test("the report has owners, proofs, effects and what is open; users' text stays text, and private inputs stay out", async () => {
  const text = '<script>alert(1)</script> | [x](https://x.example) **b** @here\n# Title';
  await capture('reported', ({ refund }) => refund({ order: 'o-1' }));
  const steps = [
    review('reported'),
    { id: 'send', action: 'command', needs: [], with: { run: ['true', '$(inputs.subject)'] } },
  ];
  const id = await fb.open(fb.runbook(steps, { inputs: { text: null, subject: { private: true } } }), {
    text,
    subject: 'customer-4711',
  });
  await fb.reaches(id, 'review', 'waiting');
  await fb.reaches(id, 'send', 'unverified');
  await fb.api(`incidents/${id}/notes`, { text });

  const files = (await fb.cli('incident', 'report', id, '--json')).json();
  const [markdown, html] = [files.markdown, files.html].map((file) =>
    readFileSync(resolve(fb.root, file), 'utf8'),
  );
  for (const report of [markdown, html]) {
    for (const part of [
      'Timeline',
      'on-call',
      'review (on-call) is waiting',
      '1 write in the window',
      'is unverified, so nothing proves it',
      '&lt;script&gt;',
    ])
      expect(report).toContain(part);
    expect(report).not.toMatch(/<script|customer-4711/);
  }
  expect(markdown).toContain(String.raw`\| \[x\](https\://x.example) \*\*b\*\* \@here<br>\# Title`);
  const seen = await fb.api(`incidents/${id}`, undefined, await fb.tokenFor('reader', 'viewer'));
  expect(JSON.stringify(seen)).not.toContain('customer-4711');
});
