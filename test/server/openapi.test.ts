import { expect, test } from 'vitest';
import { z } from 'zod';
import { readIncident } from '../../src/incidents/incident.ts';
import { takeEvidence } from '../../src/incidents/take-evidence.ts';
import { Role } from '../../src/roles.ts';
import type { Route } from '../../src/server/route.ts';
import { ROUTES } from '../../src/server/routes/index.ts';
import { call, HOUR, openApp } from '../store/app.ts';

async function openDescribed() {
  const opened = await openApp();
  const description = await (await opened.app.request('/api/v1/openapi.json')).json();
  const described = Object.entries(description.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({
      ...operation,
      route: `${method.toUpperCase()} ${path.replaceAll(/{(\w+)}/g, ':$1')}`,
    })),
  );
  return { ...opened, description, described };
}

/** A described schema as a parser. It refuses a field that is not described, which a client should not do. */
function parserOf({ components }, schema) {
  const whole = JSON.stringify({ ...schema, $defs: components.schemas }).replaceAll(
    '#/components/schemas/',
    '#/$defs/',
  );
  return z.fromJSONSchema(
    JSON.parse(whole, (_, part) =>
      part?.type === 'object' && part.properties ? { additionalProperties: false, ...part } : part,
    ),
  );
}

test("the description has every route but the console's pages, and no other", async () => {
  const { app, described } = await openDescribed();
  const pages = ['/*', '/assets/*'];
  const mounted = app.routes
    .filter(({ method, path }) => method !== 'ALL' && !(method === 'GET' && pages.includes(path)))
    .map(({ method, path }) => `${method} ${path}`);
  expect(new Set(described.map(({ route }) => route))).toEqual(new Set(mounted));
  expect(new Set(described.map(({ operationId }) => operationId)).size).toBe(described.length);
});

test('its references resolve, and its schemas carry the limits that the routes apply', async () => {
  const { description } = await openDescribed();
  const references = [...JSON.stringify(description).matchAll(/"\$ref":"#\/([^"]+)"/g)];
  expect(references).not.toEqual([]);
  for (const [, pointer] of references) expect(description).toHaveProperty(pointer.split('/'));

  expect(description.paths['/api/v1/traces'].get.parameters.slice(0, 3)).toMatchObject([
    { name: 'purpose', in: 'query', required: true, schema: { enum: expect.arrayContaining(['audit']) } },
    { name: 'limit', required: false, schema: { type: 'integer', maximum: 100_000, default: 50 } },
    { name: 'after', required: false },
  ]);
  expect(description.paths['/api/v1/tokens'].post.requestBody.content['application/json']).toMatchObject({
    schema: { required: ['name', 'role'], properties: { role: { enum: Role.options } } },
  });
});

test('each route asks for the right that the description says', async () => {
  const { api, described, tokenFor } = await openDescribed();
  const tokens = {};
  for (const role of Role.options) tokens[role] = await tokenFor(role);
  for (const { route, 'x-right': right, 'x-roles': roles } of described) {
    const line = route.replaceAll(/:\w+/g, 'x');
    expect([route, (await api(line, {}, '')).status === 401]).toEqual([route, right !== undefined]);
    if (!right) continue;
    const { error } = await api(line, {}, tokens[Role.options.find((role) => !roles.includes(role))]);
    const refusal = `lacks the right ${right}. Roles that have it: ${roles.join(', ')}.`;
    expect([route, error]).toEqual([route, expect.stringContaining(refusal)]);
  }
});

test('each route takes the body, and gives the answer, that the description says', async () => {
  const { api, add, tokenFor, services, description, described } = await openDescribed();
  const declared = Object.values<readonly Route[]>(ROUTES).flat();
  const untried = new Set(declared.map(({ name }) => name));
  async function ask(route: string, params: string[] = [], body?: object, token?: string) {
    const operation = declared.find(({ name }) => name === route);
    const { responses } = described.find((one) => one.route.replace('/api/v1/', '') === route);
    const rest = [...params];
    const query = operation.query?.purpose ? '?purpose=audit' : '';
    const { status, ...answer } = await api(
      route.replaceAll(/:\w+/g, () => rest.shift()) + query,
      body,
      token,
    );
    expect([route, status, answer.error]).toEqual([
      route,
      expect.toBeOneOf(operation.statuses ?? [200]),
      undefined,
    ]);
    expect([route, operation.body?.safeParse(body ?? {}).error]).toEqual([route, undefined]);
    const { schema } = responses[status].content['application/json'];
    expect([route, parserOf(description, schema).safeParse(answer).error]).toEqual([route, undefined]);
    untried.delete(route);
    return answer;
  }
  const reason = 'Checked.';

  await ask('POST leases', [], { agent: 'bot', replica: 'a', epoch: null });
  await ask('POST leases', [], { agent: 'bot', replica: 'b', epoch: null, leaving: true });
  await ask('POST agents/:name/replicas/:replica/gone', ['bot', 'b'], { reason });
  const once = { identity: '1'.repeat(64), forMs: HOUR, subjects: [], isObserved: false };
  const claim = { id: '2'.repeat(24), tool: 'refund', trace: '3'.repeat(16), once };
  await ask('POST claims', [], { agent: 'bot', replica: 'b', outcomes: [], claim });
  await ask('GET claims');
  await ask('POST claims/:id/settle', [claim.id], { finding: 'happened' });
  await ask('POST agents/:name/halt', ['bot']);
  for (const part of ['', '/card', '/activity']) await ask(`GET agents/:name${part}`, ['bot']);
  await ask('POST agents/:name/resume', ['bot']);

  const write = call('c-1', { name: 'refund' });
  const run = call('c-1', { trace_id: write.trace_id, kind: 'run', name: 'bot', seq: 0 });
  await ask('POST events', [], { agent: 'bot', events: [run, { ...write, parent_id: run.span_id }] });
  await ask('POST /v1/traces', [], { resourceSpans: [] });
  await ask('GET traces/:id', [write.trace_id]);
  await ask('POST traces/diagnosis');
  await ask('POST traces/export');

  const { cases } = await ask('POST cases', [], { traces: [write.trace_id] });
  await ask('POST cases/sample', [], { size: 1, seed: 1 });
  const [ids, reviewer] = [[cases[0].id], await tokenFor('reviewer')];
  await ask('GET cases/:id', ids);
  await ask('POST cases/confirm', [], { ids }, reviewer);
  await ask('GET cases/:id/pinned', ids);
  await ask('POST cases/reject', [], { ids }, reviewer);

  const finding = {
    name: 'once',
    scenario: 'once.yaml',
    invariant: 'no-repeated-write',
    schedule: [],
    advice: reason,
  };
  const lists = { shards: [], scenarios: [], findings: [finding], failures: [], problems: [] };
  const night = await ask('POST nights', [], {
    verdict: 'fail',
    isCanaryCaught: true,
    schedules: 1,
    complete: false,
    ...lists,
  });
  await ask('GET nights');
  await ask('GET nights/:id', [night.id]);

  const opening = { runbook: 'data-leak', inputs: { agent: 'bot', subject: 'c-1' } };
  await ask('POST plans', [], opening);
  const { id } = await ask('POST incidents', [], opening);
  await ask('POST incidents/:id/inputs', [id], { inputs: { recipient: ['c-7', 'c-8'] }, reason });
  await ask('POST /hooks/datadog', [], { alert_cycle_key: 'k', alert_transition: 'Recovered' });
  await ask('POST /hooks/json', [], { state: 'calm' });
  await ask('POST incidents/:id/notes', [id], { text: reason });
  await ask('POST incidents/:id/window', [id], { sinceMs: 100 * HOUR });
  await ask('POST incidents/:id/dispositions', [id], { disposition: 'rightful', all: true, reason });
  for (const part of ['', '/report', '/effects', '/effects/revealed', '/evidence', '/receipts'])
    await ask(`GET incidents/:id${part}`, [id]);
  for (const part of ['room', 'refused', 'refused/revealed', 'reversals'])
    await ask(`GET incidents/:id/${part}`, [id]);
  const { digest } = await ask('POST incidents/:id/reversals/plan', [id], { repeats: true });
  await ask('POST incidents/:id/reversals', [id], { repeats: true, plan: digest, reason });
  await ask('GET incidents/:id/blockers', [id]);
  await ask('GET incidents/:id/steps/:step/matches', [id, 'purge']);
  await takeEvidence(services, await readIncident(services.store, id), 'bot');
  await ask('GET incidents/:id/evidence/:trace', [id, write.trace_id]);
  await ask('POST incidents/:id/cases', [id], { traces: [write.trace_id], slice: 'attack' });
  await ask('POST incidents/:id/cancel', [id], { reason });
  const steps = [{ id: 'call', owner: 'on-call', action: 'manual' }];
  const brief = await ask('POST incidents', [], { runbook: { name: 'brief', steps } });
  await ask('POST incidents/:id/steps/:step/:verb', [brief.id, 'call', 'skip'], { reason });
  await ask('POST incidents/:id/close', [brief.id]);
  await ask('POST /hooks/alertmanager', [], { alerts: [] });
  await ask('POST /hooks/grafana', [], { alerts: [] });
  await ask('POST /hooks/pagerduty', [], { event: { id: '1', event_type: 'pagey.ping', data: {} } });

  const selector = { subject: 'c-2' };
  const [, other] = await add(call('c-2'), call('c-3'));
  const hold = await ask('POST holds', [], { owner: 'legal', reason, scope: selector });
  await ask('POST purges/plan', [], { selector });
  const receipt = await ask('POST purges', [], { selector });
  await ask('GET purges/:id', [receipt.id]);
  await ask('POST purges/:id/passes', [receipt.id]);
  await ask('POST purges/:id/stores/:name/accept', [receipt.id, receipt.stores[0].name], { reason });
  await ask('GET holds');
  await ask('DELETE holds/:id', [hold.id]);
  await ask('DELETE traces/:id', [other]);
  await ask('POST retention');

  const made = await ask('POST tokens', [], { name: 'viewer', role: 'viewer' });
  await ask('POST session/links', [], undefined, made.token);
  await ask('GET session/sign-in');
  await ask('DELETE session');
  await ask('DELETE tokens/:id', [made.id]);
  for (const list of ['agents', 'traces', 'cases', 'runbooks', 'incidents', 'purges', 'tokens', 'audit'])
    await ask(`GET ${list}`);
  for (const path of ['audit/verification', 'session', 'openapi.json', '/healthz']) await ask(`GET ${path}`);

  // These take a scraper, a browser, a drill and a service's records, and have tests of their own.
  expect([...untried]).toEqual([
    'GET /metrics',
    'POST session/provider',
    'POST session',
    'GET drill',
    'POST incidents/:id/reconciliations',
  ]);
});

test("an answer's schema has its type's fields and comments, and refuses another shape", async () => {
  const { description } = await openDescribed();
  const { schema } = description.paths['/api/v1/incidents'].post.responses[201].content['application/json'];
  const fits = (answer: object) => parserOf(description, schema).safeParse(answer).success;
  expect(fits({ id: 'inc-1', outcome: 'joined' })).toBe(true);
  for (const wrong of [
    { id: 'inc-1' },
    { id: 1, outcome: 'joined' },
    { id: 'inc-1', outcome: 'lost' },
    { id: 'inc-1', outcome: 'joined', more: 1 },
  ])
    expect(fits(wrong)).toBe(false);
  expect(description.components.schemas.Session.properties.actsFor).toEqual({
    type: 'array',
    items: { type: 'string' },
    description: 'The teams whose steps this person may decide.',
  });
});
