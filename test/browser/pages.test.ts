import { expect, test } from 'vitest';
import { firebreak } from '../support/cli.ts';
import { serve } from '../support/server.ts';
import { button, confirm, inspect, item, sharedBrowser, region, shows } from './browser.ts';
import { serveProject } from './project.ts';

const visit = sharedBrowser();

test('the link that `console` prints signs in once, and the console starts, halts and outlasts the server', async () => {
  const server = await serveProject();
  expect(server.output.stdout + server.output.stderr).not.toContain('#sign-in');
  const { link } = (await firebreak(server.root, ['console', '--json'])).json();
  const admin = await visit(link);
  await shows(admin.getByRole('banner'), 'local-admin');
  expect(admin.url()).toBe(`${server.url}/`);
  expect(await admin.evaluate('document.cookie')).toBe('');
  await shows(region(admin, 'Waiting for you'), 'Nothing needs you');
  await button(admin, 'Sign out').click();
  await admin.getByLabel('Token').waitFor();
  await admin.goto(link);
  await shows(admin.getByRole('alert'), /has been used.*firebreak console/);

  const token = await server.tokenFor('first-responder');
  const page = await visit(
    (await firebreak(server.root, ['console', '--json'], { FIREBREAK_TOKEN: token })).json().link,
  );
  await page.getByRole('link', { name: 'Game day' }).click();
  await shows(page.getByRole('main'), 'firebreak drill --manual');
  await page.getByRole('link', { name: 'Start', exact: true }).click();
  await page.getByRole('radio', { name: /^leak / }).check();
  const agent = region(page, 'Inputs').getByLabel('agent');
  await agent.fill('suport-bot');
  await button(page, 'Read the plan').click();
  await shows(page.getByRole('alert'), 'Did you mean "support-bot"?');
  await agent.fill('support-bot');
  await button(page, 'Read the plan').click();
  await shows(region(page, 'Plan'), 'Purge leaked data Cannot plan yet');
  await page.getByLabel('subject').fill('c-7');
  await region(page, 'Plan').waitFor({ state: 'detached' });
  await button(page, 'Read the plan').click();
  await shows(region(page, 'Plan'), '1 record in exports');
  await inspect(page, 'start');
  expect((await server.api('incidents')).incidents).toEqual([]);
  await button(page, 'Start the incident').click();
  await shows(region(page, 'Is it stopped?'), 'Halt unverified');
  await shows(region(page, 'What did it do?'), /Not captured.*no trace of support-bot/);
  await shows(item(page, 'Purge leaked data'), 'Needs approval');

  const viewer = await visit(await server.linkFor('watcher', 'viewer'));
  await region(viewer, 'Open incidents').getByRole('link', { name: /inc-/ }).click();
  await shows(viewer.getByRole('main'), /subject \(private\)/);
  await shows(
    item(viewer, 'Purge leaked data'),
    'That takes the role responder or admin, and yours is viewer.',
  );
  for (const name of ['Approve', 'Close incident', 'Note'])
    expect(await button(viewer, name).isDisabled()).toBe(true);
  await inspect(viewer, 'viewer');
  await viewer.goto(`${server.url}/incidents/`);
  await shows(viewer.getByRole('table'), 'support-bot');
  await viewer.goto(`${server.url}/no/such/page`);
  await shows(viewer.getByRole('main'), 'There is no such page');
  await viewer.goto(`${server.url}/incidents/inc-0000000000`);
  await shows(viewer.getByRole('main'), 'There is no incident with that id');
  await viewer.close();

  server.child.kill();
  await server.ended;
  await shows(page.getByRole('alert'), 'Disconnected');
  await shows(item(page, 'Purge leaked data'), 'Needs approval');
  await inspect(page, 'disconnected');
  await serve(server.root, ['--port', new URL(server.url).port]);
  await page.getByText('Disconnected').waitFor({ state: 'detached' });
  await button(page, 'Cancel incident').click();
  await shows(page.getByRole('dialog'), 'support-bot stays halted');
  await confirm(page, 'A false alarm.');
  await shows(item(page, 'Purge leaked data'), 'Not done');
  expect(await region(page, 'Steps').innerText()).not.toMatch(/Waiting|Needs approval|Escalates/);
  await shows(page.locator('.page-head'), 'Cancelled');
  await page.getByRole('link', { name: 'Incidents' }).click();
  await shows(page.getByRole('table'), /leak inc-\w+ support-bot Cancelled/);
});
