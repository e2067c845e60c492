import { expect, test } from 'vitest';
import { Role } from '../../src/roles.ts';
import { openApp } from '../store/app.ts';

const PEOPLE = 'viewer responder reviewer admin';
/** The console's static files, which hold no data. */
const PAGES = ['GET /assets/*', 'GET /*'];

/** Who may use each route. It is written out here, so a change of rights must be made twice. */
const ROUTES = {
  [`nobody agent ${PEOPLE}`]: [
    'GET /healthz',
    'GET /metrics',
    'GET openapi.json',
    'GET session/sign-in',
    ...PAGES,
  ],
  'agent responder admin': ['POST events', 'POST /v1/traces'],
  'agent admin': ['POST leases', 'POST claims'],
  [PEOPLE]: [
    'GET agents',
    'GET agents/:name',
    'GET agents/:name/card',
    'GET agents/:name/activity',
    'GET incidents/:id/room',
    'GET incidents/:id/blockers',
    'GET incidents/:id/refused',
    'GET incidents/:id/reversals',
    'POST incidents/:id/reversals/plan',
    'GET nights',
    'GET nights/:id',
    'GET claims',
    'GET drill',
    'GET runbooks',
    'GET incidents',
    'GET incidents/:id',
    'GET incidents/:id/report',
    'GET incidents/:id/effects',
    'GET incidents/:id/receipts',
    'GET purges',
    'GET purges/:id',
    'GET traces',
    'GET traces/:id',
    'POST traces/diagnosis',
    'GET session',
    'POST session/links',
    'GET cases',
    'GET cases/:id',
    'GET cases/:id/pinned',
  ],
  'responder reviewer admin': ['POST traces/export', 'POST cases', 'POST cases/sample', 'POST nights'],
  reviewer: ['POST cases/confirm', 'POST cases/reject'],
  'responder admin': [
    'POST agents/:name/halt',
    'POST agents/:name/resume',
    'POST agents/:name/replicas/:replica/gone',
    'POST claims/:id/settle',
    'POST plans',
    'POST incidents',
    'POST incidents/:id/steps/:step/:verb',
    'GET incidents/:id/steps/:step/matches',
    'GET incidents/:id/refused/revealed',
    'POST incidents/:id/reconciliations',
    'POST incidents/:id/reversals',
    'POST incidents/:id/notes',
    'POST incidents/:id/close',
    'POST incidents/:id/cancel',
    'GET incidents/:id/effects/revealed',
    'GET incidents/:id/evidence',
    'GET incidents/:id/evidence/:trace',
    'POST incidents/:id/cases',
    'POST incidents/:id/inputs',
    'POST incidents/:id/dispositions',
    'POST incidents/:id/window',
    'POST purges/:id/stores/:name/accept',
    'POST /hooks/alertmanager',
    'POST /hooks/datadog',
    'POST /hooks/grafana',
    'POST /hooks/json',
    'POST /hooks/pagerduty',
  ],
  admin: [
    'POST tokens',
    'GET tokens',
    'DELETE tokens/:id',
    'GET audit',
    'GET audit/verification',
    'DELETE traces/:id',
    'POST purges/plan',
    'POST purges',
    'POST purges/:id/passes',
    'POST retention',
    'POST holds',
    'GET holds',
    'DELETE holds/:id',
  ],
};

/** Signing in and out take a link or a cookie and no token. */
const WITHOUT_A_TOKEN = ['POST session', 'POST session/provider', 'DELETE session'];

test('every route lets in the roles that it should, and neither another role nor a caller with none', async () => {
  const { app, api, tokenFor } = await openApp();
  const tokens = { nobody: '' };
  for (const role of Role.options) tokens[role] = await tokenFor(role);
  const mounted = app.routes
    .filter(({ method }) => method !== 'ALL')
    .map(({ method, path }) => `${method} ${path.replace('/api/v1/', '')}`);

  const admitted = {};
  for (const route of new Set(mounted)) {
    if (WITHOUT_A_TOKEN.includes(route)) continue;
    const callers = [];
    for (const [caller, token] of Object.entries(tokens)) {
      const line = `${route.replaceAll(/:\w+\??/g, 'x')}?purpose=audit`;
      const { status } = await api(line, { agent: 'agent' }, token);
      expect([route, caller, status < 500]).toEqual([route, caller, true]);
      if (status !== (token ? 403 : 401)) callers.push(caller);
    }
    admitted[route] = callers.join(' ');
  }
  const expected = Object.entries(ROUTES).flatMap(([roles, routes]) => routes.map((route) => [route, roles]));
  expect(admitted).toEqual(Object.fromEntries(expected));
});

test("an agent's token speaks for no other agent", async () => {
  const { api, tokenFor } = await openApp();
  const token = await tokenFor('agent', 'bot');
  const lease = { replica: 'a', epoch: null, mode: 'enforce', whenUnreachable: 'stop', writesInFlight: 0 };
  for (const [agent, status] of [
    ['bot', 200],
    ['other', 403],
  ]) {
    expect((await api('POST events', { agent, events: [] }, token)).status).toBe(status);
    expect((await api('POST leases', { ...lease, agent }, token)).status).toBe(status);
  }
});
