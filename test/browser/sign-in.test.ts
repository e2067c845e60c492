import { expect, test } from 'vitest';
import { sharedServer } from '../incidents/shared-server.ts';
import { button, decide, inspect, item, PHONE, sharedBrowser, shows } from './browser.ts';
import { CLIENT, startProvider } from './provider.ts';
import { reverseProxy } from './proxy.ts';

const ACCOUNTS = {
  responder: { email: 'responder@example.com', email_verified: true, groups: ['Staff', 'SRE on call'] },
  watcher: { email: 'watcher@example.com', groups: ['Staff'] },
  outsider: { email: 'outsider@example.com', groups: ['Customers'] },
  unverified: { email: 'responder@example.com', email_verified: false, groups: ['SRE on call'] },
  namesake: { email: 'local-admin', groups: ['SRE on call'] },
};

let publicUrl: string;
let issuer: string;
const visit = sharedBrowser();
const fb = sharedServer(
  async (onEnd) => {
    ({ url: publicUrl } = await reverseProxy(() => fb.url, onEnd, { tls: true }));
    issuer = await startProvider(ACCOUNTS, `${publicUrl}/signed-in`, onEnd);
    const roles = { responder: ['SRE on call'], viewer: ['Staff'] };
    return {
      publicUrl,
      signIn: { issuer, clientId: CLIENT.client_id, clientSecret: { env: 'CLIENT_SECRET' }, roles },
      teams: { 'on-call': { groups: ['SRE on call'] }, security: { groups: ['Security'] } },
      agents: { mailer: {} },
    };
  },
  { CLIENT_SECRET: CLIENT.client_secret },
);

async function signInAs(account: string, path = '/') {
  const page = await visit(publicUrl + path, PHONE, [issuer]);
  await button(page, /^Sign in with/).tap();
  await page.getByLabel('Account').fill(account);
  await page.keyboard.press('Enter');
  return page;
}

test("behind a TLS proxy, a notice's link leads through the provider to a step of one's own group", async () => {
  const id = await fb.run([
    { id: 'call', action: 'manual' },
    { id: 'audit', action: 'manual', owner: 'security', needs: [] },
  ]);
  const page = await signInAs('responder', `/incidents/${id}?step=call`);
  await shows(item(page, 'audit'), 'responder@example.com is not among its members');
  expect(page.url()).toBe(`${publicUrl}/incidents/${id}?step=call`);
  await decide(page, 'call', 'Mark done');
  expect(await fb.timeline(id)).toContainEqual(
    expect.objectContaining({ kind: 'done', actor: 'responder@example.com' }),
  );
  expect(await page.context().cookies(publicUrl)).toMatchObject([
    { secure: true, httpOnly: true, sameSite: 'Strict' },
  ]);

  // The thread that answers halts knows the session too.
  await page.getByRole('link', { name: 'Now' }).tap();
  await button(page, 'Halt mailer').tap();
  await button(page, 'Halt now').tap();
  await shows(item(page, 'mailer'), 'responder@example.com halted every write');

  const token = (await fb.api('tokens')).tokens.find(({ name }) => name === 'responder@example.com');
  await fb.cli('token', 'revoke', token.id);
  await shows(page.getByRole('alert'), 'Your session has ended, since its token was revoked.');
  await inspect(page, 'sign-in');
  await page.getByLabel('Token').fill(await fb.tokenFor('first-responder'));
  await button(page, 'Sign in').tap();
  await shows(page.getByRole('banner'), 'first-responder');
});

test.each([
  ['watcher', 'That takes the role responder or admin, and yours is viewer.'],
  ['outsider', 'outsider@example.com is in no group that has a role here.'],
  ['unverified', 'The provider has not verified that responder@example.com is your address.'],
  ['namesake', 'cannot be a name here'],
  ['nobody', 'The sign-in provider refused (access_denied).'],
])('%s is told what they may not do', async (account, words) => {
  const page = await signInAs(account);
  await shows(page.getByRole('main'), words);
  expect(await page.getByRole('navigation').count()).toBe(account === 'watcher' ? 1 : 0);
});

test("a provider's answer counts only in the browser that began the sign-in", async () => {
  const page = await visit(`${publicUrl}/signed-in?code=some-code&state=some-state`);
  await shows(page.getByRole('alert'), 'was not begun in this browser');
  expect(page.url()).toBe(`${publicUrl}/`);
});
