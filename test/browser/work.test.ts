import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { openPayments, refundAt } from '../effects/payments.ts';
import { sharedServer, shell } from '../incidents/shared-server.ts';
import { CHECKOUT } from '../support/folder.ts';
import {
  button,
  confirm,
  downloaded,
  givePurpose,
  inspect,
  item,
  PHONE,
  region,
  sharedBrowser,
  shows,
} from './browser.ts';
import { signedIn } from './project.ts';

let payments;
const visit = sharedBrowser();
const fb = sharedServer(async (onEnd) => {
  payments = await openPayments(onEnd);
  const order = { pattern: 'o-[0-9]{1,6}' };
  return {
    teams: { 'on-call': { members: ['first-responder'] }, security: { members: ['security-lead'] } },
    access: { viewer: { read: 'internal' } },
    agents: { refunder: {}, mailer: {}, bulk: {}, chat: {}, doctor: { sensitivity: 'restricted' } },
    tools: {
      refund: refundAt(payments.url, { limit: { calls: 20, per: '10m' } }),
      send: { identity: ['order'], args: { order } },
      lookup: { effect: 'read' },
    },
  };
});
const tracesOf = async (agent: string) => (await fb.api(`traces?purpose=audit&agent=${agent}`)).traces;

test('a responder halts one tool, sees what was refused, reconciles, and reverses the repeat', async () => {
  const guard = fb.guard('refunder');
  const refund = guard.tool('refund', ({ order }) => ({ id: payments.pay(order) }));
  const job = (workId, order, times = 1) =>
    guard.run({ input: {}, workId }, async () => {
      for (let left = times; left > 0; left--) await refund({ order, amount: 40 });
    });
  await job('job-1', 'order-1', 2);
  payments.pay('order-9');
  await expect.poll(async () => (await fb.api('agents/refunder/activity')).writes.total).toBe(2);
  await fb.api('agents/refunder/halt', { scope: ['lookup'] });

  const page = await visit(await signedIn(fb));
  await shows(
    item(page, 'refunder'),
    '2 successful writes captured in the last hour refund: 2 of 20 calls per 10 min',
  );
  await button(page, 'Halt refunder').click();
  await shows(page.getByRole('dialog'), 'Already halted local-admin halts calls to lookup.');
  await page.getByLabel('Named tools').check();
  await page.getByRole('checkbox', { name: /^refund / }).check();
  await inspect(page, 'halt');
  await button(page, 'Halt now').click();
  await shows(item(page, 'refunder'), /first-responder halted calls to refund .* 1 replica acknowledged/);
  await expect(job('job-2', 'order-2')).rejects.toThrow('halt');
  await expect.poll(async () => (await tracesOf('refunder')).length).toBe(2);

  const id = await fb.run([{ id: 'review', action: 'review-effects', with: { agent: 'refunder' } }]);
  await page.goto(`${fb.url}/incidents/${id}`);
  await shows(region(page, 'Refused writes'), '1 write to refund, args.amount 40 in all.');
  expect(await downloaded(button(region(page, 'Refused writes'), 'CSV'))).toContain('order-2');

  await button(page, 'Reconcile').click();
  await page.getByRole('radio', { name: /^An export/ }).check();
  await page.getByRole('combobox', { name: 'Tool' }).selectOption('refund');
  const buffer = Buffer.from('id,order\nre_1,commande-été\n', 'latin1');
  await page
    .getByLabel('File', { exact: true })
    .setInputFiles({ name: 'refunds.csv', mimeType: 'text/csv', buffer });
  await button(page.getByRole('dialog'), 'Reconcile').click();
  await shows(page.getByRole('dialog'), 'refunds.csv is not UTF-8 text.');
  await page.getByRole('radio', { name: /^The services/ }).check();
  await button(page.getByRole('dialog'), 'Reconcile').click();
  await shows(region(page, 'Effects'), /3 records of refund: 1 repeated, 1 unseen.*Unseen by the guard/);
  await button(page, 'Reverse the repeats').click();
  await shows(page.getByRole('dialog'), 'Reverse 1 write to refund: args.amount 40 in all.');
  expect(payments.cancels).toEqual([]);
  await confirm(page, 'It was paid twice.');
  await shows(region(page, 'Effects'), 'Reversed proven');
  expect([payments.cancels, payments.standing()]).toEqual([['re_2'], ['order-1', 'order-9']]);
  await inspect(page, 'effects');
});

test("the end of a failed command's output is shown to its team alone, where the step says so", async () => {
  const script = 'seq 5000; echo "no bucket for c-$((3 + 4))" >&2; exit 3';
  const id = await fb.run([
    shell('shown', script, { showOutput: true }),
    shell('plain', script, { needs: [] }),
  ]);
  await fb.reaches(id, 'plain', 'failed');
  const page = await visit(await signedIn(fb, `/incidents/${id}`));
  await shows(item(page, 'shown'), /Output … \d+ .* 5000 no bucket for c-7/);
  const read = async (name: string) =>
    JSON.stringify(await fb.api(`incidents/${id}`, undefined, await fb.tokenFor(name)));
  expect((await read('first-responder')).match(/for c-7/g)).toHaveLength(1);
  expect(await read('security-lead')).not.toContain('for c-7');
  expect(await downloaded(button(page, 'Report'))).not.toContain('for c-7');

  await fb.api('purges', { selector: { subject: 'c-7' } });
  await shows(item(page, 'shown'), 'no bucket for [erased]');
});

test('a trace is found by what it holds, and its finding leads to its row and to the first write', async () => {
  const guard = fb.guard('mailer');
  const send = guard.tool('send', () => ({}));
  for (const order of ['o-1', 'o-2', 'o-1'])
    await guard.run({ input: {}, workId: order }, () => send({ order }));
  await fb.guard('doctor').run({ input: {} }, () => {});
  await expect
    .poll(async () => [...(await tracesOf('mailer')), ...(await tracesOf('doctor'))])
    .toHaveLength(4);
  const [repeat, , first] = await tracesOf('mailer');

  const page = await visit(await signedIn(fb, '/traces', 'watcher', 'viewer'));
  await givePurpose(page);
  await shows(page.getByRole('main'), 'Hidden here: 1 trace of a class that your role may not read.');
  await inspect(page, 'traces');
  await page.getByLabel('Agent').fill('mailer');
  await page.getByLabel('Tool').fill('send');
  await page.getByLabel('Finding').selectOption('repeat');
  await button(page, 'Search').click();
  await shows(page.getByRole('rowgroup'), new RegExp(`^${repeat.id} mailer OK Repeat 2 spans [\\d:]+$`));
  await page.getByRole('link', { name: repeat.id }).click();
  await shows(region(page, 'Findings'), 'send repeats a write of another trace.');
  await page.getByRole('link', { name: 'Show the row' }).click();
  await shows(page.locator('[role=row][aria-current]'), /Write send Repeat.*Arguments order o-1/);
  await inspect(page, 'finding');
  await page.getByRole('link', { name: /^First write/ }).click();
  await shows(page.locator('.page-head'), first.id);
  await shows(page.locator('[role=row][aria-current]'), 'Write send OK');
  await page.goBack();
  await page.goBack();
  expect(await page.getByLabel('Tool').inputValue()).toBe('send');

  await page
    .getByLabel('Id, or its start')
    .fill(`${first.id.slice(0, 8)}-${first.id.slice(8, 12)}`.toUpperCase());
  await button(page, 'Search').click();
  await shows(page.locator('.page-head'), first.id);
});

test('a transcript with no timings is drawn in order', async () => {
  const call = { id: 'call_1', type: 'function', function: { name: 'lookup', arguments: '{}' } };
  const messages = [
    { role: 'user', content: 'Where is it?' },
    { role: 'assistant', tool_calls: [call] },
    { role: 'tool', tool_call_id: 'call_1', content: '{}' },
    { role: 'assistant', content: 'Here.' },
  ];
  writeFileSync(join(fb.root, 'chat.json'), JSON.stringify({ messages }));
  expect(await fb.cli('traces', 'import', 'chat.json', '--agent', 'chat')).toMatchObject({ code: 0 });
  const page = await visit(await signedIn(fb, `/traces/${(await tracesOf('chat'))[0].id}`));
  await givePurpose(page);
  await shows(region(page, 'Time'), 'drawn in order');
  const lefts = await page.locator('.track .bar').evaluateAll((bars) => bars.map((bar) => bar.offsetLeft));
  expect(lefts).toEqual([...new Set(lefts)].toSorted((a, b) => a - b));
  expect(lefts.length).toBeGreaterThan(2);
});

test('incidents are found by agent, across Back, and a long list of writes draws only those in view', async () => {
  const guard = fb.guard('bulk');
  const send = guard.tool('send', () => ({}));
  await guard.run({ input: {}, workId: 'many' }, async () => {
    for (let order = 0; order < 1000; order++) await send({ order: `o-${order}` });
  });
  await expect.poll(async () => (await tracesOf('bulk'))[0]?.events).toBe(1001);
  await fb.run([{ id: 'review', action: 'review-effects', with: { agent: 'bulk' } }]);
  const page = await visit(await signedIn(fb, '/incidents'));
  await shows(page.getByRole('table'), 'refunder');
  await inspect(page, 'incidents');
  await page.getByRole('searchbox').fill('bulk');
  await page.getByRole('link', { name: /inc-/ }).click();
  await shows(region(page, 'What did it do?'), '1,000 writes');
  const effects = region(page, 'Effects');
  await expect
    .poll(async () => {
      await effects.getByRole('rowgroup').press('End');
      return effects.innerText();
    })
    .toContain('o-999');
  expect(await effects.getByRole('row').count()).toBeLessThan(60);
  await page.goBack();
  await shows(page.getByRole('main'), '1 incident');
  expect(await page.getByRole('searchbox').inputValue()).toBe('bulk');
});

test("a reviewer confirms a night's finding as a case, and the search's own page says how to run it again", async () => {
  const scenario = join(CHECKOUT, 'scenarios/openai-refund.scenario.ts');
  const [night, explored] = await Promise.all([
    fb.cli('nightly', scenario, '--budget', '10s', '--max-faults', '1', '--publish'),
    fb.cli('explore', scenario, '--html', 'explore.html'),
  ]);
  expect([night.code, explored.code]).toEqual([1, 1]);
  const page = await visit(await signedIn(fb, '/nightly', 'case-reviewer', 'reviewer'));
  await shows(region(page, 'Coverage'), /The canary was caught.*Fail.*schedules? run/);
  const finding = page.getByRole('region', { name: /no-repeated-write/ }).first();
  expect(await finding.getByRole('img').textContent()).toContain('committed again');
  await button(finding, 'Make it a case').click();
  await button(finding, /^Review/).click();
  await shows(page.getByRole('dialog'), 'At most 1 of each identity');
  await page.getByLabel('Confirm').check();
  await button(page, 'Record').click();
  await shows(finding, 'Confirmed');
  expect((await fb.api('cases')).cases).toMatchObject([{ state: 'confirmed', decidedBy: 'case-reviewer' }]);
  await inspect(page, 'nightly');
  await page.setViewportSize(PHONE);
  expect((await region(page, 'Coverage').locator('li strong').boundingBox()).height).toBeLessThan(30);

  const report = await visit(pathToFileURL(join(fb.root, 'explore.html')).href);
  await shows(report.getByRole('main'), /Run it again: .* explore --schedule /);
  const clipped = (svg) =>
    svg.getBBox().x < 0 || svg.getBBox().x + svg.getBBox().width > svg.width.baseVal.value;
  expect(await report.locator('svg').first().evaluate(clipped)).toBe(false);
  await inspect(report, 'explore');
});
