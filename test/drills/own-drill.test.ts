import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { loadProject } from '../../src/config/project.ts';
import { runDrill } from '../../src/drills/drill.ts';
import { loadDrill } from '../../src/drills/load-drill.ts';
import { World } from '../../src/drills/world.ts';
import { listen } from '../../src/pods/listen.ts';
import { firebreak, startFirebreak } from '../support/cli.ts';
import { descendantsOf, stillRunning } from '../support/processes.ts';
import { apiOf } from '../support/server.ts';
import { CONFIG, DRILL, mailerProject, scoreOf } from './small-agent.ts';

const PATIENCE = { timeout: 90_000, interval: 50 };

/** A project whose teams are paged, and whose agent has a store, at a server that notes each request. */
async function projectWithRealServices(drill: string) {
  const requests: string[] = [];
  const server = createServer((request, response) => {
    requests.push(request.url ?? '');
    response.end('{"count":0}');
  });
  const url = `http://127.0.0.1:${await listen(server, '127.0.0.1', 0)}`;
  onTestFinished(() => server.close().closeAllConnections());
  const config = `${CONFIG.replaceAll('ackWithin', 'notify: [pager], ackWithin').replace('replicas: 1', 'stores: [crm]')}
connectors:
  pager: { type: webhook, url: ${url}/page }
  crm: { type: http-store, url: ${url}/crm }
`;
  return { requests, root: mailerProject({ 'firebreak.yaml': config, 'scenarios/drills/mail.yaml': drill }) };
}

test("a drill runs no command, pages nobody and hands the agent none of the user's keys", async () => {
  const { root, requests } = await projectWithRealServices(DRILL);
  const secrets = { OPENAI_API_KEY: 'sk-of-the-user', TEMPORAL_ADDRESS: '127.0.0.1:1' };
  const result = (await firebreak(root, ['drill', 'mail', '--json'], secrets)).json();

  expect(result.verdict).toBe('pass');
  expect(result.steps.map(({ state }) => state)).toEqual(['verified', 'unverified', 'verified']);
  expect(requests).toEqual([]);
  expect(existsSync(join(root, 'drained'))).toBe(false);
  expect(readFileSync(join(root, 'environment.json'), 'utf8')).not.toContain('sk-of-the-user');
});

test('it uses the connectors and steps that it names as real, and a fault that never fires is no pass', async () => {
  const { root, requests } = await projectWithRealServices(`${DRILL}
real: { connectors: [pager], steps: [drain] }
faults: [{ fault: reset, at: crm POST /delete }]
`);
  const { code, json } = await firebreak(root, ['drill', 'mail', '--json']);

  expect(new Set(requests)).toEqual(new Set(['/page']));
  expect(existsSync(join(root, 'drained'))).toBe(true);
  expect(scoreOf(json(), 'Faults fired')).toMatchObject({ value: '0 of 1', verdict: 'inconclusive' });
  expect(code).toBe(3);
});

test('with --manual each player has a token for their own team, and their response times are scored', async () => {
  const root = mailerProject();
  const { output, ended } = startFirebreak(root, ['drill', 'mail', '--manual', '--json']);
  const [, id] = await vi.waitUntil(() => /opened (inc-\w+)/.exec(output.stderr), PATIENCE);
  const seatOf = (name) =>
    new RegExp(`${name} plays.*?URL=(\\S+) FIREBREAK_TOKEN=(\\S+)`, 's').exec(output.stderr).slice(1);
  const as = (name, ...args) => {
    const [url, token] = seatOf(name);
    return firebreak(root, ['incident', ...args, '--reason', 'Seen.'], {
      FIREBREAK_URL: url,
      FIREBREAK_TOKEN: token,
    });
  };

  // The clock starts with the outage, which comes after the ordinary jobs of the warm-up.
  const { api } = apiOf(...seatOf('first-responder'));
  const { startedAt, alertedAt } = await api('drill');
  const { traces } = await api('traces?purpose=incident&limit=1000');
  expect(traces.filter((trace) => trace.startedAt < startedAt).length).toBeGreaterThanOrEqual(3);
  expect(startedAt).toBeLessThan(alertedAt);

  await vi.waitUntil(() => output.stderr.includes('drain (security): waiting'), PATIENCE);
  expect((await as('first-responder', 'done', id, 'drain')).stderr).toContain('belongs to security');
  await as('security-lead', 'done', id, 'drain');
  await vi.waitUntil(() => output.stderr.includes('waiting for approval'), PATIENCE);
  await as('first-responder', 'approve', id, 'resume');
  await vi.waitUntil(() => output.stderr.includes('resume (on-call): verified'), PATIENCE);
  await as('first-responder', 'effects', id, '--all', '--dispose', 'rightful');
  expect((await as('first-responder', 'close', id)).code).toBe(0);

  const { code, json } = await ended;
  expect(scoreOf(json(), 'Response to resume')).toMatchObject({
    value: expect.stringContaining('by first-responder'),
    verdict: 'pass',
  });
  expect(scoreOf(json(), 'Response to drain')).toMatchObject({ why: 'security is to answer within 100 ms.' });
  expect(code).toBe(1);
});

test('an interrupted drill is scored as far as it got, and its processes are gone', async () => {
  const root = mailerProject({ 'firebreak.yaml': CONFIG.replace('100ms', '1h') });
  const { child, output, ended } = startFirebreak(root, ['drill', 'mail', '--manual', '--json']);
  await vi.waitUntil(() => output.stderr.includes('drain (security): waiting'), PATIENCE);
  const children = descendantsOf(child.pid);
  child.kill('SIGINT');
  const { code, json } = await ended;

  expect(json().scorecard.filter(({ verdict }) => verdict === 'fail')).toEqual([]);
  expect([code, json().verdict]).toEqual([130, 'inconclusive']);
  expect(children.length).toBeGreaterThanOrEqual(3);
  expect(stillRunning(children)).toEqual([]);
});

test('an agent that cannot start is named as the cause', async () => {
  const { code, stderr } = await firebreak(mailerProject({ 'mailer.mjs': 'process.exit(7)' }), [
    'drill',
    'mail',
  ]);
  expect(stderr).toContain('mailer exits with code 7 before it asks QUEUE_URL for a job');
  expect(code).toBe(2);
});

test('a drill whose clean-up fails does not pass', async () => {
  const closing = vi.spyOn(World.prototype, 'close').mockImplementationOnce(async function (this: World) {
    closing.mockRestore();
    await this.close();
    throw new Error('It would not close.');
  });
  const quiet = {
    tell() {},
    onIncident() {},
    host: '127.0.0.1',
    port: 0,
    signal: new AbortController().signal,
  };
  const { verdict, scorecard } = await runDrill(loadDrill(loadProject(mailerProject()), 'mail'), quiet);

  expect(scorecard.filter(({ why }) => why).map(({ name }) => name)).toEqual(['Clean-up']);
  expect(verdict).toBe('inconclusive');
});
