// Verdicts on real commands and real clients.
import { join } from 'node:path';
import axios from 'axios';
import { expect, test } from 'vitest';
import { loadScenarioFile } from '../../src/chaos/scenario-file.ts';
import { defineScenario, json } from '../../src/index.ts';
import { folderWith } from '../support/folder.ts';
import { brokenBy } from './judged.ts';

const REDELIVERED = 'container-restart at end';

function commandOf(script: string, service: string, more = '') {
  const root = folderWith({
    'agent.sh': `set -e\npost() { to=$1; shift; curl -sf -H content-type:application/json "$@" "$API$to"; }\n${script}`,
    's.yaml': `name: test\nagent: { command: [sh, agent.sh] }\nservices:\n  api: { env: API, ${service} }\n${more}`,
  });
  return loadScenarioFile(join(root, 's.yaml'));
}

test.each([
  [
    'an upsert',
    'post /t/1 -X PUT -d "{}"',
    'routes: { PUT /t/:id: { effect: idempotent } }',
    'api PUT /t/:id: 1',
  ],
  [
    'a key in the body',
    'post /r -d "{\\"key\\":\\"$RUN_ID\\"}"',
    'idempotency: { style: ietf, key: body.key }, routes: { POST /r: {} }',
    'api POST /r: 1',
  ],
  [
    'a GraphQL query',
    `post /graphql -d '{"query":"query{a}"}'; post /graphql -H "idempotency-key: $RUN_ID" -d '{"query":"mutation{b}"}'`,
    'idempotency: ietf, routes: { POST /graphql: [{ match: { body.query: ^mutation } }, { effect: read }] }',
    'api POST /graphql: 1',
  ],
  [
    'a multipart form with a key',
    'curl -sf -H "idempotency-key: $RUN_ID" -F to=a@example.test -F file=@agent.sh $API/m',
    'idempotency: ietf, routes: { POST /m: { identity: [body.to] } }',
    'api POST /m: [{ body.to: a@example.test }]',
  ],
])('sending %s again is harmless', async (_what, script, service, expected) => {
  expect(await brokenBy(commandOf(script, service, `expect: { ${expected} }`), REDELIVERED)).toEqual(['']);
});

test('a time on which two clean runs agree by chance is no wrong write, and hides no repeat', async () => {
  // The clock is a file that the test moves on, so that the chance is certain.
  const retrying = () => {
    const clock = join(folderWith({ clock: '1' }), 'clock');
    const send = `post /send -d "{\\"at\\":$(cat ${clock})}"`;
    return commandOf(
      `${send} || { echo 2 > ${clock}; ${send}; }`,
      'routes: { POST /send: {} }',
      'isolation: none',
    );
  };
  expect([
    await brokenBy(retrying(), [], [], 'unavailable at api POST /send #1'),
    await brokenBy(retrying(), [], [], 'reset at api POST /send #1'),
  ]).toEqual([
    ['', '', ''],
    ['', '', 'no-repeated-write'],
  ]);
});

test.each(['fetch', 'msw', 'nock'])(
  '%s answers a client that keeps its connection alive, and lets it time out',
  async (transport) => {
    const options = { timeout: 30_000, headers: { connection: 'keep-alive' } };
    const send = () => axios.post('https://sms.invalid/messages', { to: 'a' }, options);
    const scenario = defineScenario({
      name: 'test',
      transport,
      services: () => ({
        sms: {
          origin: 'https://sms.invalid',
          routes: { 'POST /messages': { respond: () => json({}, 201) } },
        },
      }),
      agent: () =>
        send()
          .catch((error) => (error.code === 'ECONNABORTED' ? send() : Promise.reject(error)))
          .then(() => {}),
    });
    expect(
      await brokenBy(scenario, [], 'lost-reply at sms POST /messages #1', 'reset at sms POST /messages #1'),
    ).toEqual(['', 'no-repeated-write', '']);
  },
);
