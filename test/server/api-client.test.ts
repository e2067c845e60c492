import { expect, test } from 'vitest';
import { InputError, NoAnswerError } from '../../src/errors.ts';
import { LOCAL_ADMIN } from '../../src/roles.ts';
import { apiClient } from '../../src/server/api-client.ts';
import { commandError } from '../../src/server/http-client.ts';
import { openApp } from '../store/app.ts';

async function openClient() {
  const { app } = await openApp();
  const sent: string[] = [];
  const api = apiClient(async (path, init) => {
    sent.push(path);
    return app.request(path, init, { caller: LOCAL_ADMIN });
  }, commandError);
  return { api, sent };
}

test.each(['a/b', 'a?b=c#d', '%2e%2e', ':id $& é'])(
  'the id %s reaches its route as it was given',
  async (id) => {
    const { api, sent } = await openClient();
    const asked = api('GET incidents/:id', { params: { id } });
    await expect(asked).rejects.toThrow(InputError);
    await expect(asked).rejects.toThrow('There is no incident with that id.');
    const segments = new URL(sent[0], 'http://localhost').pathname.split('/').map(decodeURIComponent);
    expect(segments).toEqual(['', 'api', 'v1', 'incidents', id]);
  },
);

test.each(['', '.', '..'])('the id "%s" is refused before it can lead to another route', async (id) => {
  const { api, sent } = await openClient();
  await expect(api('GET incidents/:id/report', { params: { id } })).rejects.toThrow(`"${id}" is no id.`);
  expect(sent).toEqual([]);
});

test('a query leaves out what is undefined, and a body that is left out is an empty one', async () => {
  const { api, sent } = await openClient();
  expect(await api('GET incidents', { query: { limit: 5, state: undefined } })).toEqual({ incidents: [] });
  expect(sent).toEqual(['/api/v1/incidents?limit=5']);
  const { halts } = await api('POST agents/:name/halt', { params: { name: 'bot' } });
  expect(halts).toMatchObject([{ scope: 'writes' }]);
});

test.each([
  [200, '<h1>Welcome</h1>', 'not from Firebreak'],
  [200, '{"agents":[{"name":', 'stopped short'],
  [404, '{"message":"No such page"}', 'not from Firebreak'],
  [503, '{"error":"The store did not answer."}', 'The store did not answer.'],
])('HTTP %i with %s is no answer', async (status, text, cause) => {
  const asked = apiClient(async () => new Response(text, { status }), commandError)('GET agents');
  await expect(asked).rejects.toThrow(NoAnswerError);
  await expect(asked).rejects.toThrow(cause);
});
