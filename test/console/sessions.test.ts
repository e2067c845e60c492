import { expect, onTestFinished, test, vi } from 'vitest';
import { loadProject } from '../../src/config/project.ts';
import { createApp } from '../../src/server/app.ts';
import { signInLink } from '../../src/server/console/links.ts';
import { openServices } from '../../src/server/services.ts';
import { write } from '../../src/store/database.ts';
import { LIFETIME_MS } from '../../src/store/sessions.ts';
import { createToken, listTokens, revokeToken } from '../../src/store/tokens.ts';
import { filesHolding, folderWith } from '../support/folder.ts';

const HOME = 'http://127.0.0.1:7117';
const PUBLIC = 'https://firebreak.example';
const PERSON = { name: 'first-responder', role: 'responder' } as const;

/** The app in this process: no address below is ever connected to. */
async function open() {
  const root = folderWith({ 'firebreak.yaml': `publicUrl: ${PUBLIC}\nagents: { mailer: {} }` });
  const services = await openServices(loadProject(root));
  onTestFinished(() => services.close());
  const app = createApp(services);
  const get = async (url: string, headers = {}) => app.request(url, { headers });
  const post = async (url: string, headers = {}, body = {}) =>
    app.request(url, { method: 'POST', headers, body: JSON.stringify(body) });
  const newLink = async () => (await signInLink(services, HOME, PERSON)).split('=')[1];
  const signIn = (proof: object) => post(`${HOME}/api/v1/session`, { origin: HOME }, proof);
  return {
    root,
    app,
    get,
    post,
    newLink,
    signIn,
    store: services.store,
    newCookie: async () => (await signIn({ link: await newLink() })).headers.get('set-cookie').split(';')[0],
    newToken: async (caller = PERSON) => (await write(services.store, (tx) => createToken(tx, caller))).token,
    whyEnded: async (cookie: string) =>
      (await (await get(`${HOME}/api/v1/session/sign-in`, { cookie })).json()).ended,
    status: async (cookie: string) => (await get(`${HOME}/api/v1/session`, { cookie })).status,
  };
}

test('a link used twice at once signs in once, and neither secret is stored', async () => {
  const { root, newLink, signIn, get } = await open();
  const link = await newLink();
  const answers = await Promise.all([signIn({ link }), signIn({ link })]);
  expect(answers.map(({ status }) => status)).toEqual([201, 403]);
  const header = answers[0].headers.get('set-cookie');
  expect(header).toMatch(/^firebreak-7117=[\w-]{43}; Max-Age=1209600; Path=\/; HttpOnly; SameSite=Strict$/);
  const [cookie] = header.split(';');
  expect(await (await get(`${HOME}/api/v1/session`, { cookie })).json()).toMatchObject(PERSON);
  expect(filesHolding(root, [link, cookie.split('=')[1]])).toEqual([]);
});

test('a link is no cookie, a cookie makes no link, and an agent cannot sign in', async () => {
  const { newLink, newCookie, newToken, signIn, post, status } = await open();
  const cookie = await newCookie();
  expect(await status(`firebreak-7117=${await newLink()}`)).toBe(401);
  expect((await signIn({ link: cookie.split('=')[1] })).status).toBe(403);
  expect((await post(`${HOME}/api/v1/session/links`, { cookie, origin: HOME })).status).toBe(403);
  expect((await signIn({ token: await newToken({ name: 'mailer', role: 'agent' }) })).status).toBe(403);
  expect((await signIn({ token: ` ${await newToken()}\n` })).status).toBe(201);
});

test('a session ends when it is signed out, and when its token is revoked', async () => {
  const { app, store, newCookie, status, whyEnded } = await open();
  const [first, second] = [await newCookie(), await newCookie()];
  await app.request(`${HOME}/api/v1/session`, { method: 'DELETE', headers: { cookie: first, origin: HOME } });
  expect([await status(first), await status(second)]).toEqual([401, 200]);
  for (const { id } of await listTokens(store)) await write(store, (tx) => revokeToken(tx, id));
  expect([await status(second), await whyEnded(second)]).toEqual([
    401,
    expect.stringContaining('was revoked'),
  ]);
});

test('links and sessions expire', async () => {
  const { newLink, newToken, signIn, status, whyEnded } = await open();
  const link = await newLink();
  const [cookie] = (await signIn({ token: await newToken() })).headers.get('set-cookie').split(';');
  onTestFinished(() => void vi.useRealTimers());
  vi.setSystemTime(Date.now() + LIFETIME_MS.link);
  expect([(await signIn({ link })).status, await status(cookie)]).toEqual([403, 200]);
  vi.setSystemTime(Date.now() + LIFETIME_MS.cookie);
  expect([await status(cookie), await whyEnded(cookie)]).toEqual([401, 'Your session has expired.']);
});

test("a cookie acts only from the console's own pages", async () => {
  const { newCookie, get, post } = await open();
  const cookie = await newCookie();
  const halt = async (headers: object) =>
    (await post(`${HOME}/api/v1/agents/mailer/halt`, { cookie, ...headers })).status;
  for (const origin of ['https://other.example', 'http://127.0.0.1:8080', `${PUBLIC}.other.example`, 'null'])
    expect(await halt({ origin })).toBe(403);
  expect(await halt({})).toBe(403);
  expect((await get(`${HOME}/api/v1/agents`, { cookie, 'sec-fetch-site': 'same-site' })).status).toBe(403);
  expect((await (await get(`${HOME}/api/v1/agents/mailer`, { cookie })).json()).halts).toEqual([]);
  expect([await halt({ origin: HOME }), await halt({ origin: PUBLIC })]).toEqual([200, 200]);
});

test('another host name gets no page and no session, while tokens and probes work under it', async () => {
  const { newCookie, newToken, get, post } = await open();
  const other = 'http://other.example:7117';
  const token = await newToken();
  const authorization = `Bearer ${token}`;
  const answers = {
    page: await get(`${other}/`),
    cookie: await get(`${other}/api/v1/agents`, { cookie: await newCookie() }),
    signIn: await post(`${other}/api/v1/session`, { origin: other }, { token }),
    token: await get(`${other}/api/v1/agents`, { authorization }),
    webhook: await post(`${other}/hooks/alertmanager`, { authorization }, { alerts: [] }),
    health: await get(`${other}/healthz`),
  };
  const refused = Object.entries(answers).filter(([, { ok }]) => !ok);
  expect(refused.map(([name, { status }]) => [name, status])).toEqual([
    ['page', 403],
    ['cookie', 403],
    ['signIn', 403],
  ]);
});

test('behind a TLS proxy the cookie is Secure, and every page carries the policy', async () => {
  const { newToken, get, post } = await open();
  const answer = await post(
    'http://firebreak.example/api/v1/session',
    { origin: PUBLIC },
    { token: await newToken() },
  );
  expect(answer.headers.get('set-cookie')).toContain('; Secure');
  for (const url of [
    HOME,
    `${PUBLIC}/incidents/inc-1?step=a`,
    'http://localhost/incidents/',
    'http://localhost/no/such/page',
    'http://[::1]:7117/game-day',
  ]) {
    const page = await get(url);
    expect(await page.text()).toContain('<div id="root">');
    expect(page.headers.get('content-security-policy')).toMatch(
      /^default-src 'none'; script-src 'self'; style-src 'self';/,
    );
  }
});
