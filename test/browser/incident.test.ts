import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { PATIENCE } from '../support/server.ts';
import {
  button,
  confirm,
  decide,
  downloaded,
  givePurpose,
  inspect,
  item,
  sharedBrowser,
  MARKUP,
  PHONE,
  region,
  shows,
} from './browser.ts';
import { serveProject } from './project.ts';

const visit = sharedBrowser();

/** One job in which a lookup times out once, and the refund is sent twice. */
async function misbehave(guard) {
  let lookups = 0;
  const tools = guard.tools(
    { lookup: () => (lookups++ === 0 ? new Promise(() => {}) : {}), refund: () => sleep(60, {}) },
    { lookup: { timeoutMs: 300, retries: 1 } },
  );
  await guard.run({ input: { customer_id: 'c-7' }, workId: 'job-1' }, async (input) => {
    await guard.model('gpt-4o', () => sleep(250, 'Look it up.'));
    await tools.lookup(input);
    await tools.refund({ order: 'o-1', amount: 40 });
    await guard.model('gpt-4o', () => sleep(150, 'Send it again.'));
    await tools.refund({ order: 'o-1', amount: 40 });
  });
}

test('two people, one of them on a phone, take an incident from its alert to its close', async () => {
  const server = await serveProject();
  const guards = [await server.replica(), await server.replica()];
  await misbehave(guards[0]);
  await guards[1].run({ input: {} }, () => {});
  const desk = await visit(await server.linkFor('first-responder'));
  await shows(region(desk, 'Agents'), /support-bot .* Running 2 of 2 replicas live/);
  await shows(region(desk, 'Open incidents'), 'No open incident');

  // The alert names no customer, so the purge cannot be planned.
  const labels = { alertname: 'Leak', agent: 'support-bot', pod: MARKUP };
  await server.api('/hooks/alertmanager', {
    alerts: [{ status: 'firing', labels, startsAt: '2026-01-01T00:00:00Z' }],
  });
  await shows(region(desk, 'Agents'), /support-bot .* Halted/);
  await region(desk, 'Open incidents').getByRole('link', { name: /inc-/ }).click();
  await shows(region(desk, 'Is it stopped?'), /Halted .*2 replicas acknowledged/);
  await shows(region(desk, 'What did it do?'), '2 writes, 1 repeated');
  await shows(region(desk, 'What is still leaked?'), 'Not purged yet');
  await shows(region(desk, 'Alerts'), MARKUP);
  await shows(
    item(desk, 'Purge leaked data'),
    'belongs to security, and first-responder is not among its members.',
  );
  expect(await button(item(desk, 'Purge leaked data'), 'Retry').isDisabled()).toBe(true);

  // The page's link leads through signing in, straight to the step.
  const notice = await vi.waitUntil(
    () => server.notices().find(({ headline }) => headline.includes('has failed')),
    PATIENCE,
  );
  const phone = await visit(notice.link, PHONE);
  await phone.getByLabel('Token').fill(await server.tokenFor('security-lead'));
  await button(phone, 'Sign in').tap();
  const purge = item(phone, 'Purge leaked data');
  await shows(phone.locator(':focus'), 'Purge leaked data');
  await shows(region(phone, 'What did it do?'), '2 writes');
  const retry = await button(purge, 'Retry').boundingBox();
  expect(retry.y).toBeGreaterThan(0);
  expect(retry.y + retry.height).toBeLessThan((await phone.getByRole('navigation').boundingBox()).y);
  await shows(purge, /Escalates in \d+m/);
  await shows(purge, `cannot be undone — compare the counts. ${MARKUP} chart`);

  await button(purge, 'Acknowledge').tap();
  await shows(item(desk, 'Purge leaked data'), 'Acknowledged by security-lead');
  await button(purge, 'Retry').tap();
  await phone.getByRole('dialog').getByLabel('subject').fill('c-77');
  await confirm(phone, 'The ticket names the customer.');
  await shows(purge, /Needs approval.*0 records in exports/);
  await button(purge, 'Correct inputs').tap();
  await phone.getByRole('dialog').getByLabel('subject').fill('c-7 ');
  await confirm(phone, 'It was mistyped.');
  await shows(purge, /Needs approval.*1 record in exports/);
  await inspect(phone, 'incident');

  await phone.getByRole('link', { name: 'Now' }).tap();
  await shows(region(phone, 'Waiting for you'), /Purge leaked data in leak, support-bot.*Needs approval/);
  await inspect(phone, 'now');
  await region(phone, 'Waiting for you').getByRole('link').tap();
  await shows(phone.locator(':focus'), 'Purge leaked data');
  await shows(region(desk, 'Next'), 'Waiting for security Purge leaked data');
  // The address names this step already, and the link leads to it all the same.
  await region(phone, 'Next').getByRole('link').tap();
  await shows(phone.locator(':focus'), /Purge leaked data.*Needs approval/);
  await button(purge, 'See what would go').tap();
  await shows(phone.getByRole('dialog'), 'exports 1 record monday.csv goes whole');
  await inspect(phone, 'matches');
  await phone.goBack();
  await phone.getByRole('dialog').waitFor({ state: 'detached' });
  await shows(phone.locator(':focus'), /^See what would go$/);
  await button(purge, 'Approve').tap();
  await shows(phone.getByRole('dialog'), '1 record in exports');
  await phone.getByLabel('Reason').fill('  ');
  await button(phone.getByRole('dialog'), 'Approve').tap();
  expect(await phone.locator('dialog textarea:invalid').count()).toBe(1);
  await confirm(phone, 'The counts match.');
  await shows(phone.locator(':focus'), /^Purge leaked data/);
  await shows(item(phone, 'exports'), /1 found 0 left.*Gone/);
  expect(['monday', 'tuesday'].map((day) => existsSync(join(server.root, `exports/${day}.csv`)))).toEqual([
    false,
    true,
  ]);
  await shows(region(desk, 'What is still leaked?'), /To be confirmed.*cache/);
  await button(item(phone, 'cache'), 'Accept').tap();
  await confirm(phone, 'The cache was off.');
  await shows(region(desk, 'What is still leaked?'), 'Nothing in reach');

  // At the desk, by keyboard alone.
  await button(item(desk, 'Resume tools'), 'Approve').press('Enter');
  await desk.getByRole('dialog').waitFor();
  await desk.keyboard.type('The receipt is clean.');
  for (const key of ['Tab', 'Tab', 'Enter']) await desk.keyboard.press(key);
  await shows(region(desk, 'Is it stopped?'), /Resumed.*as first-responder approved/);

  await button(desk, 'Close incident').click();
  await button(desk, 'Close the incident').click();
  await shows(
    desk.getByRole('dialog').getByRole('alert'),
    /cannot be closed yet: The step “Review effects”.*2 writes have no disposition\.$/,
  );
  await desk.keyboard.press('Escape');
  await shows(desk.locator(':focus'), /^Close incident$/);

  await region(desk, 'Effects').getByRole('link', { name: 'refund' }).first().click();
  await shows(desk.getByRole('main'), 'Why are you reading?');
  const reads = async () =>
    (await server.api('audit?limit=1000')).entries.filter(({ action }) => action === 'traces.read');
  expect(await reads()).toEqual([]);
  await inspect(desk, 'purpose');
  await givePurpose(desk);
  await shows(
    region(desk, 'Waterfall'),
    /Read lookup Timeout.*Read lookup Retry 1 OK.*Write refund OK.*Write refund Repeat/,
  );
  await shows(region(desk, 'Time'), /Model \d.*Tools \d/);
  expect(await reads()).toMatchObject([{ actor: 'first-responder', purpose: 'debugging' }]);
  await button(desk, 'Write refund').first().click();
  await shows(region(desk, 'Waterfall'), 'order o-1');
  await inspect(desk, 'trace');
  await desk.goBack();

  for (const [group, disposition] of [
    [/^Repeats/, 'Reversed'],
    [/^All to review/, 'Rightful'],
  ]) {
    await button(desk, group).click();
    await button(desk, 'Decide 1 write').click();
    await desk.getByRole('dialog').getByLabel(disposition).check();
    await confirm(desk);
    await shows(region(desk, 'Effects'), disposition);
  }
  await shows(region(desk, 'Effects'), /Repeat Reversed stated by first-responder.*Succeeded Rightful/);

  await button(item(desk, 'Tell the customer'), 'Assign').click();
  await desk.getByRole('dialog').getByLabel('security').check();
  await confirm(desk, 'They have the contact.');
  await decide(phone, 'Tell the customer', 'Mark done');
  await decide(desk, `Post ${MARKUP}`, 'Skip');
  await region(phone, 'Timeline').getByLabel('Note').fill(MARKUP);
  await button(phone, 'Add').tap();
  await shows(region(desk, 'Timeline'), MARKUP);
  expect(await desk.locator('main :is(img, b)').count()).toBe(0);

  await shows(region(desk, 'Next'), 'Nothing is left but to close it.');
  await button(desk, 'Close incident').click();
  await confirm(desk, 'All is accounted for.');
  await shows(phone.locator('.page-head'), 'Closed');
  expect((await server.api('incidents')).incidents).toMatchObject([{ state: 'closed', stepsEnded: 7 }]);
  expect(await downloaded(button(desk, 'Report'))).toContain(notice.incident);
  expect(JSON.parse(await downloaded(button(desk, 'Evidence')))).toMatchObject({ agent: 'support-bot' });
});
