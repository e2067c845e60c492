import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test } from 'vitest';
import { deployment, kubeconfigOf } from '../connectors/kubernetes-objects.ts';
import { serveJson } from '../effects/payments.ts';
import { sharedServer } from '../incidents/shared-server.ts';
import {
  button,
  confirm,
  givePurpose,
  inspect,
  item,
  PHONE,
  region,
  sharedBrowser,
  shows,
} from './browser.ts';
import { signedIn } from './project.ts';
import { reverseProxy } from './proxy.ts';

/** As much of Kubernetes as scales one Deployment. `trouble` may hold a request up, or give its answer. */
const cluster = { deployment: deployment('scaled'), trouble: (): unknown => undefined };
async function answerAsCluster({ method, url, body }) {
  const trouble = await cluster.trouble();
  if (trouble || url.pathname.endsWith('/pods')) return trouble ?? [200, { items: [] }, JSON_TYPE];
  if (method === 'PATCH') {
    const { metadata, spec } = JSON.parse(body);
    Object.assign(cluster.deployment.spec, spec);
    const annotations = Object.entries(metadata.annotations).filter(([, value]) => value !== null);
    Object.assign(cluster.deployment.metadata, { annotations: Object.fromEntries(annotations) });
  }
  return [200, cluster.deployment, JSON_TYPE];
}
const JSON_TYPE = { 'content-type': 'application/json' };
const never = () => new Promise(() => {});

let proxy;
const visit = sharedBrowser();
const fb = sharedServer(async (onEnd, root) => {
  proxy = await reverseProxy(() => fb.url, onEnd);
  const server = { server: await serveJson(answerAsCluster, onEnd), 'insecure-skip-tls-verify': true };
  writeFileSync(join(root, 'kubeconfig'), kubeconfigOf(server, { token: 'stub' }));
  return {
    teams: { 'on-call': { members: ['first-responder', 'second-responder'] }, security: {} },
    connectors: {
      scale: {
        type: 'kubernetes-scale',
        deployment: 'scaled',
        namespace: 'agents',
        kubeconfig: 'kubeconfig',
      },
    },
    agents: { scaled: { switches: ['scale'] }, mailer: {}, refunder: {}, absent: {}, retrier: {} },
    tools: { refund: { identity: ['order'], args: { order: 'reference' } } },
  };
});
const open = async (page: string, viewport?) =>
  visit(await signedIn(fb, page, 'first-responder', 'responder', proxy.url), viewport);
afterEach(() => void (cluster.trouble = proxy.meddle = () => undefined));

test('a cluster that hangs takes the green from its own agent alone, and one that fails keeps its release in view', async () => {
  await fb.guard('mailer').run({ input: {} }, () => {});
  await fb.api('agents/scaled/halt', {});
  const page = await open('/');
  const [scaled, mailer] = [item(page, 'scaled'), item(page, 'mailer')];
  await shows(scaled.locator('.pill.good'), 'Halted');

  const held = [];
  cluster.trouble = () => new Promise((go) => held.push(go));
  await shows(
    scaled,
    /Halt unverified A connector is slow to answer.*last read \d+s ago.*local-admin halted/,
  );
  expect(await scaled.locator('.good').count()).toBe(0);
  await page.reload();
  await button(page, 'Halt mailer').click();
  await button(page, 'Halt now').click();
  await shows(mailer, /Read just now .* Halted 1 of 1 replica live/);
  await shows(scaled, 'Halt unverified');
  expect(await button(page, 'Halt scaled').isEnabled()).toBe(true);
  await inspect(page, 'slow-connector');

  cluster.trouble = () => [500, {}];
  for (const go of held) go(undefined);
  await button(scaled, 'Release').click();
  await button(page.getByRole('dialog'), 'Release').click();
  await shows(page.getByRole('dialog'), 'a switch is not');
  await button(page, 'Back').click();
  await shows(scaled, /Still held.*local-admin let go.*500.*keeps trying/);
  expect(cluster.deployment.spec.replicas).toBe(0);
  cluster.trouble = () => undefined;
  await shows(scaled, 'No live replica');
  expect(cluster.deployment.spec.replicas).toBe(2);

  // The server is well, and only this one reading does not come through.
  const greyed = () => mailer.locator('.is-old .pill').count();
  proxy.meddle = ({ url }) => (url.includes('mailer/card') ? never() : undefined);
  await expect.poll(greyed).toBe(1);
  await shows(mailer, /Read \d+s ago/);
  await shows(scaled, 'Read just now');
});

test('Start recovers from an outage, lists a broken runbook, and speaks of the page', async () => {
  const broken = fb.runbook([{ id: 'halt', action: 'halt-tool' }]);
  const sound = fb.runbook([{ id: 'call', title: 'Call the bank', action: 'manual' }], {
    inputs: { who: null },
  });
  const page = await open('/');
  await shows(region(page, 'Open incidents'), 'No open incident');
  proxy.meddle = () => 502;
  await page.getByRole('link', { name: 'Start', exact: true }).click();
  await shows(page.getByRole('main'), 'Firebreak did not answer');
  proxy.meddle = () => undefined;
  await shows(page.getByRole('main'), new RegExp(`${broken} .*halt-tool.*Did you mean "halt-tools"`));
  expect(await page.getByRole('radio', { name: broken }).isDisabled()).toBe(true);

  await page.getByRole('radio', { name: sound }).check();
  await page.getByLabel('who').fill(' ');
  await button(page, 'Read the plan').click();
  await shows(page.getByRole('alert'), /needs the input "who"\.$/);
  expect((await fb.api('plans', { runbook: sound })).error).toContain('--input who=VALUE');
});

test('a note is never cut, erased or stored twice, and a step is not handed to nobody', async () => {
  const id = await fb.run([{ id: 'call', title: 'Call the bank', action: 'manual' }]);
  const page = await open(`/incidents/${id.slice(4, 10)}`, PHONE);
  const notes = async () => (await fb.timeline(id)).flatMap(({ note }) => note ?? []);
  const field = region(page, 'Timeline').getByLabel('Note');
  const long = 'A line of the log.\n'.repeat(640).trim();

  let letThrough;
  proxy.meddle = ({ url }) => url.includes('/notes') && new Promise((go) => (letThrough = go));
  await field.fill(long);
  await button(page, 'Add').dblclick({ force: true });
  await field.pressSequentially('And more');
  letThrough();
  await expect.poll(() => field.inputValue()).toBe('And more');
  expect(await notes()).toEqual([long]);
  const entry = region(page, 'Timeline').getByRole('listitem').first();
  await shows(entry, 'Show the whole note');
  expect((await entry.boundingBox()).height).toBeLessThan(250);

  // The note is stored, and the answer is lost.
  proxy.meddle = () => undefined;
  await page.route(/\/notes/, (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await button(page, 'Add').tap();
  await shows(page.getByRole('alert'), 'may or may not have taken effect');
  await button(page, 'Add').tap();
  await expect.poll(() => field.inputValue()).toBe('');
  expect(await notes()).toEqual([long, 'And more']);

  await field.fill('x'.repeat(50_001));
  await button(page, 'Add').tap();
  await shows(page.getByRole('alert'), /^The note must have at most 50000 characters/);
  expect(await field.inputValue()).toHaveLength(50_001);

  await button(item(page, 'Call the bank'), 'Assign').tap();
  await shows(page.getByRole('dialog'), 'security has no members');
  expect(await page.getByRole('radio').isDisabled()).toBe(true);
  expect(await fb.decide(id, 'call', 'assign', { team: 'security' })).toMatchObject({ status: 409 });
});

test('a write that someone else has decided is passed over, and closing is not offered while it would be refused', async () => {
  const guard = fb.guard('refunder');
  const refund = guard.tool('refund', () => ({}));
  await guard.run({ input: {}, workId: 'job' }, () =>
    Promise.all(['o-1', 'o-2'].map((order) => refund({ order }))),
  );
  const id = await fb.run([{ id: 'evidence', action: 'preserve-evidence', with: { agent: 'refunder' } }]);
  await expect.poll(async () => (await fb.api(`incidents/${id}/effects`)).effects).toHaveLength(2);
  const page = await open(`/incidents/${id}`);
  await shows(region(page, 'Next'), /^It cannot be closed yet\. 2 writes have no disposition\.$/);

  await shows(item(page, 'evidence'), /read back, from [^TZ]*\d\d:\d\d:\d\d to /);

  await button(page, /^All to review/).click();
  const effects = async () => (await fb.api(`incidents/${id}/effects`)).effects;
  const [first] = await effects();
  const theirs = { disposition: 'reversed', ids: [first.id], reason: 'Clawed back.' };
  await fb.api(`incidents/${id}/dispositions`, theirs, await fb.tokenFor('second-responder'));
  await button(page, 'Decide 2 writes').click();
  await page.getByLabel('Rightful').check();
  await confirm(page);
  await shows(region(page, 'Effects'), 'Recorded for 1 write. 1 was passed over');
  expect((await effects()).map(({ disposition }) => disposition)).toEqual(['reversed', 'rightful']);
});

test('a resume says what its proof does, and a later halt leaves a closed incident as it was', async () => {
  const id = await fb.run([
    { id: 'halt', action: 'halt-tools', with: { agent: 'absent' } },
    { id: 'resume', action: 'resume-tools', with: { agent: 'absent' } },
  ]);
  const page = await open(`/incidents/${id}`);
  const answer = region(page, 'Is it stopped?');
  await shows(answer, /Resume unverified .* no replica is live/);
  await button(page, 'Close incident').click();
  await confirm(page);
  await fb.api('agents/absent/halt', {});
  await page.reload();
  await shows(page.locator('.page-head'), 'Closed');
  await shows(answer, 'Resume unverified');
  expect(await answer.locator('.good').count()).toBe(0);
});

test("an incident's steps and answers come from one read", async () => {
  const id = await fb.run([{ id: 'tell', action: 'manual' }]);
  const page = await open(`/incidents/${id}`);
  const asked = [];
  page.on('request', (request) => asked.push(new URL(request.url()).pathname.split(id)[1]));
  await shows(region(page, 'Is it stopped?'), 'No agent named');
  await shows(region(page, 'What is still leaked?'), 'Data not checked');
  await expect.poll(() => asked.filter((part) => part === '/room').length).toBeGreaterThan(2);
  expect(asked).not.toContain('');
});

test('a retry after an error is no certain repeat, and a write with no identity is no all-clear', async () => {
  const guard = fb.guard('retrier');
  const refund = guard.tool('refund', ({ fails }) => (fails ? Promise.reject(new Error('No.')) : {}));
  await guard.run({ input: {}, workId: 'job' }, async () => {
    await refund({ order: 'o-3', fails: true }).catch(() => refund({ order: 'o-3' }));
    await refund({});
  });
  await guard.close();
  const page = await open('/traces?agent=retrier');
  await givePurpose(page);
  await shows(page.getByRole('rowgroup'), /OK May repeat ?Unchecked write/);
  await page.getByRole('rowgroup').getByRole('link').click();
  await shows(region(page, 'Findings'), /refund may repeat an earlier write.*repeats were not checked/);
  expect(await region(page, 'Findings').locator('.good').count()).toBe(0);
});
