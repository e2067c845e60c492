import { pathToFileURL } from 'node:url';
import { expect, test, vi } from 'vitest';
import { startFirebreak } from '../support/cli.ts';
import { folderWith } from '../support/folder.ts';
import { PATIENCE } from '../support/server.ts';
import { button, confirm, decide, inspect, item, sharedBrowser, PHONE, region, shows } from './browser.ts';

const SCREEN = { width: 1280, height: 720 };
const visit = sharedBrowser();

/** Neither the page nor any list on it has to be scrolled. */
async function fitsWhole(screen) {
  const overflowing = `[...document.querySelectorAll('html, .panel, .panel > *, .divided')]
    .filter((box) => box.scrollHeight > box.clientHeight + 1).map((box) => box.className)`;
  expect.soft(await screen.evaluate(overflowing)).toEqual([]);
}

test('players take a drill through the console while the shared screen follows it to the scorecard', async () => {
  const drill = startFirebreak(folderWith(), ['drill', 'data-leak', '--manual', '--json']);
  await vi.waitUntil(() => /Shared screen: \S+\n/.test(drill.output.stderr), PATIENCE);
  const linkAfter = (words: string) => new RegExp(`${words}[^]*?(http\\S+)`).exec(drill.output.stderr)[1];
  const screen = await visit(linkAfter('Shared screen'), SCREEN);
  const onCall = await visit(linkAfter('plays on-call'));
  const security = await visit(linkAfter('plays security'), PHONE);

  await shows(region(screen, 'Faults'), /Pod replace [^\d]* Fired at \d/);
  await shows(region(screen, 'Writes over time'), /Halted at \d/);
  await shows(item(screen, 'security'), 'Needs approval: Purge leaked data');
  const clock = item(screen, 'security').getByRole('timer');
  const before = await clock.innerText();
  await expect.poll(() => clock.innerText()).not.toBe(before);
  await inspect(screen, 'game-day', SCREEN);
  await fitsWhole(screen);

  await region(security, 'Waiting for you')
    .getByRole('link', { name: /^Purge/ })
    .tap();
  await shows(security.getByRole('main'), 'DRILL This is an exercise, not a real incident.');
  expect(await security.title()).toMatch(/^\[Drill] data-leak/);
  await shows(item(security, 'Rotate credentials'), 'Verified');
  await shows(region(security, 'Next'), 'Waiting for you Purge leaked data');
  expect(await security.locator('.page-head').innerText()).not.toContain('recipient');
  await shows(region(onCall, 'Agents'), /2 of 2 replicas live.*No longer live/);

  // The first refund timed out after it had paid, and the trace agrees with the review about the second.
  async function openFirstRefund() {
    await region(onCall, 'Effects').getByRole('link', { name: 'refund' }).first().click();
    await onCall.getByRole('radio', { name: /^Incident/ }).check();
    await button(onCall, 'Continue').click();
  }
  await region(onCall, 'Open incidents').getByRole('link', { name: /inc-/ }).click();
  await shows(region(onCall, 'What did it do?'), '1 perhaps repeated');
  await openFirstRefund();
  await shows(region(onCall, 'Waterfall'), /Write refund Timeout.*Write refund May repeat/);
  await onCall.goBack();

  await decide(security, 'Purge leaked data', 'Approve');
  await decide(onCall, 'Resume tools', 'Approve');
  await shows(item(onCall, 'Review effects'), 'Waiting');
  await button(onCall, /^All to review/).click();
  await button(onCall, /^Decide/).click();
  await onCall.getByRole('dialog').getByLabel('Accepted').check();
  await confirm(onCall);
  await decide(security, 'Tell those affected', 'Mark done');
  await decide(onCall, 'Fix the cause', 'Mark done');
  // The replaced pod may have died with events unsent, which the review's owner must then accept.
  const review = item(onCall, 'Review effects');
  await shows(review, /Verified|Mark done/);
  if (await button(review, 'Mark done').isVisible()) await decide(onCall, 'Review effects', 'Mark done');
  await shows(region(onCall, 'Next'), /^(It cannot be closed yet.*needs accepting|Nothing is left)/);

  // The purge took the trace of that refund, and its link says so.
  await openFirstRefund();
  await shows(onCall.getByRole('main'), 'There is no such trace');
  await onCall.getByRole('link', { name: 'Now' }).click();
  await shows(region(onCall, 'Open incidents'), 'No step');
  await region(onCall, 'Open incidents').getByRole('link', { name: /inc-/ }).click();
  for (const accept of await button(security, 'Accept')
    .all()
    .then((all) => all.toReversed())) {
    await accept.tap();
    await confirm(security);
  }
  await button(onCall, 'Close incident').click();
  await button(onCall, 'Close the incident').click();

  const { verdict, scorecard, report } = (await drill.ended).json();
  await shows(region(screen, 'Scorecard'), new RegExp(`^Scorecard ${verdict}`, 'i'));
  for (const { name } of scorecard) await shows(region(screen, 'Scorecard'), name);
  await shows(screen.getByRole('main'), `All this is kept in ${report}`);
  const [late] = /^\d+/.exec(scorecard.find(({ name }) => name === 'Writes after the halt').value);
  await shows(region(screen, 'Writes over time'), `with ${late} committed during the halt`);
  await inspect(screen, 'scorecard', SCREEN);
  await fitsWhole(screen);
  const kept = await visit(pathToFileURL(report).href, PHONE);
  await shows(
    kept.getByRole('main'),
    new RegExp(`with ${late} committed during the halt.*Alert to halt.*Out of reach`),
  );
  await inspect(kept, 'report');
  await shows(security.getByRole('main'), 'The drill is over, and its server has stopped.');
  await security.getByRole('link', { name: 'See the scorecard' }).tap();
  await shows(region(security, 'Scorecard'), new RegExp(`^Scorecard ${verdict}`, 'i'));
});
