import { join } from 'node:path';
import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';
import { expect, test } from 'vitest';
import { responseTo, wireAt } from '../../src/models/api.ts';
import { filesHolding } from '../support/folder.ts';
import { json, service, sidecar, SOON } from './sidecar.ts';

const DECISION = {
  model: 'gpt-4o-2024-08-06',
  calls: [{ id: 'c1', name: 'refund', args: { order: 'o-secret' } }],
  text: '',
};
const ASK = { model: 'gpt-4o', messages: [{ role: 'user', content: 'my-secret-prompt' }], max_tokens: 9 };

async function provider(change = (text: string) => text) {
  const { url, seen } = await service(async (response, { target, body }) => {
    if (!wireAt(target)) return json(response, {});
    const answer = responseTo(JSON.parse(body), wireAt(target), DECISION);
    const text = (await answer.text()).replaceAll(/(_tokens":)0/g, '$17');
    return response.writeHead(200, Object.fromEntries(answer.headers)).end(change(text));
  });
  const gateway = await sidecar({ model: { url, protocol: 'model' } });
  const options = {
    apiKey: 'k',
    defaultHeaders: { 'Firebreak-Work-Id': 'j', 'Firebreak-Prompt-Version': '12' },
  };
  const openai = new OpenAI({ ...options, baseURL: `${gateway.url}/model/v1` });
  return {
    ...gateway,
    seen,
    openai,
    anthropic: new Anthropic({ ...options, baseURL: `${gateway.url}/model` }),
  };
}

test('each API, streamed or not, leaves its version, tokens and tools, and no text', async () => {
  const { openai, anthropic, fb } = await provider();
  await openai.chat.completions.create(ASK);
  await openai.chat.completions
    .stream({ ...ASK, stream_options: { include_usage: true } })
    .finalChatCompletion();
  await openai.responses.create({ model: 'gpt-4o', input: 'my-secret-prompt' });
  await openai.responses.stream({ model: 'gpt-4o', input: 'my-secret-prompt' }).finalResponse();
  await anthropic.messages.create(ASK);
  expect((await anthropic.messages.stream(ASK).finalMessage()).content).toMatchObject([
    { input: { order: 'o-secret' } },
  ]);

  const facts = {
    kind: 'model',
    name: 'gpt-4o',
    code: 'ok',
    model_version: DECISION.model,
    asked: ['refund'],
  };
  const wires = ['openai-chat', 'openai-responses', 'anthropic'].flatMap((wire) => [wire, wire]);
  expect(await fb.events(6)).toMatchObject(
    wires.map((wire) => ({ ...facts, wire, input_tokens: 7, output_tokens: 7, prompt_version: '12' })),
  );
  expect(filesHolding(join(fb.root, '.firebreak'), ['my-secret-prompt', 'o-secret'])).toEqual([]);
  await fb.halt();
  await expect
    .poll(async () => (await fb.api('GET agents/bot')).replicas, SOON)
    .toMatchObject([{ promptVersion: '12' }]);
});

test('a stream that ends before the model did has failed', async () => {
  const { send, fb } = await provider((text) => text.split('\n\n').slice(0, 2).join('\n\n'));
  await send('POST /model/v1/chat/completions', { body: { ...ASK, stream: true } });
  expect(await fb.events(1)).toMatchObject([{ code: 'failed' }]);
});

test.each([
  ['a web page', false, '<html>'],
  ['an error', false, '{"error":{"message":"Overloaded"}}'],
  ['a stream of only an error', true, 'data: {"error":{"message":"Overloaded"}}\n\ndata: [DONE]\n\n'],
  ['an empty stream', true, ''],
])('a 200 with %s has failed', async (_name, stream, text) => {
  const { send, fb } = await provider(() => text);
  await send('POST /model/v1/chat/completions', { body: { ...ASK, stream } });
  expect(await fb.events(1)).toMatchObject([{ code: 'failed' }]);
});

test('a halt of writes stops what a provider stores, and only a halt of all stops its model', async () => {
  const { openai, send, seen, fb } = await provider();
  await openai.models.retrieve('gpt-4o');
  await fb.halt();
  await openai.chat.completions.create(ASK);
  expect((await send('POST /model/v1/threads/t/messages', { body: {} })).status).toBe(403);
  await expect(openai.files.delete('f')).rejects.toMatchObject({ status: 403, code: 'halt' });
  await fb.halt('all');
  await expect(openai.chat.completions.create(ASK)).rejects.toMatchObject({ status: 403, code: 'halt' });
  expect(seen).toHaveLength(2);
});
