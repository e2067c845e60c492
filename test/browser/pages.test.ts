import { expect, test } from 'vitest';
import { firebreak } from '../support/cli.ts';
import { serve } from '../support/server.ts';
import { button, confirm, inspect, item, launch, region, shows } from './browser.ts';
import { serveProject } from './project.ts';

test('the link that `console` prints signs in once, and the console starts, halts and outlasts the server', async () => {
  const [server, visit] = await Promise.all([serveProject(), launch()]);
  expect(server.output.stdout + server.output.stderr).not.toContain('#sign-in');
  const { link } = (await firebreak(server.root, ['console', '--json'])).json();
  const admin = await visit(link);
  await shows(admin.getByRole('banner'), 'local-admin');
  expect(admin.url()).toBe(`${server.url}/`);
  expect(await admin.evaluate('document.cookie')).toBe('');
  await shows(region(admin, 'Waiting for you'), 'Nothing needs you');
  await inspect(admin, 'quiet');
  await button(admin, 'Sign out').click();
  await admin.getByLabel('Token').waitFor();
  await admin.goto(link);
  await shows(admin.getByRole('alert'), /has been used.*firebreak console/);
  await inspect(admin, 'sign-in');

  const token = await server.tokenFor('first-responder');
  const page = await visit(
    (await firebreak(server.root, ['console', '--json'], { FIREBREAK_TOKEN: token })).json().link,
  );
  await button(page, 'Halt mailer').click();
  await page.getByLabel('Named tools').check();
  await page.getByLabel('Tools', { exact: true }).fill('send, forward');
  await inspect(page, 'halt');
  await button(page, 'Halt now').click();
  await shows(
    region(page, 'Agents'),
    /mailer Halt unverified.*first-responder halted calls to send, forward/,
  );
  await button(page, 'Release').click();
  await button(page.getByRole('dialog'), 'Release').click();
  await shows(region(page, 'Agents'), 'mailer No live replica');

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
  await shows(region(page, 'Plan'), 'purge Cannot plan yet');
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
  expect(await button(viewer, /^(Approve|Close incident|Note)$/).count()).toBe(0);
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
  await page.getByRole('link', { name: 'Incidents' }).click();
  await shows(page.getByRole('table'), /leak inc-\w+ Cancelled/);
  await inspect(page, 'incidents');
});

test('a list of 10,000 rows draws only those in view, and the keyboard reaches its end', async () => {
  const [server, visit] = await Promise.all([serveProject(), launch()]);
  const guard = await server.replica();
  const refund = guard.tool('refund', () => ({}));
  for (let job = 0; job < 10; job++) {
    await guard.run({ input: {}, workId: `job-${job}` }, async () => {
      for (let index = 0; index < 1000; index++)
        await refund({ order: `o-${job * 1000 + index}`, amount: 1 });
    });
    await expect.poll(async () => (await server.api('traces?purpose=audit')).traces[0]?.events).toBe(1001);
  }
  const id = await server.open('leak', { agent: 'support-bot' });
  const page = await visit((await server.linkFor('first-responder')).replace('#', `incidents/${id}#`));
  await shows(region(page, 'What did it do?'), '10,000 writes');
  const effects = region(page, 'Effects');
  expect(await effects.getByRole('row').count()).toBeLessThan(60);
  await expect
    .poll(async () => {
      await effects.getByRole('rowgroup').press('End');
      return effects.innerText();
    })
    .toContain('o-9999');
  expect(await effects.getByRole('row').count()).toBeLessThan(60);

  await button(page, /^All to review/).click();
  await button(page, 'Decide 10,000 writes').click();
  await page.getByLabel('Rightful').check();
  await confirm(page);
  await shows(region(page, 'What did it do?'), 'Each has been reviewed');

  await page.getByRole('link', { name: 'Traces' }).click();
  await page.getByLabel('Audit').check();
  await button(page, 'Continue').click();
  await shows(page.getByRole('main'), '10 traces');
  await inspect(page, 'traces');
});
