import { join } from 'node:path';
import { createOpenAI } from '@ai-sdk/openai';
import Anthropic from '@anthropic-ai/sdk';
import { generateText, stepCountIs, streamText, tool, wrapLanguageModel } from 'ai';
import { getResponse } from 'msw';
import OpenAI from 'openai';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { RefusedError, replay } from '../../src/guard/index.ts';
import { replayabilityOf } from '../../src/guard/replay/obstacles.ts';
import { settled } from '../../src/policy/event.ts';
import { model, scripted } from '../../stubs/model.ts';
import { toHandler } from '../../stubs/msw.ts';
import { filesHolding, folderWith } from '../support/folder.ts';
import { guardAtDesk } from './desk.ts';
import { JOB, newGuard } from './guarded.ts';

const baseURL = 'http://model.invalid';
const LOOKUP = { call: 'lookup', args: { id: 'o-1', page: 2 } };
const messages = [{ role: 'user', content: 'Where is my order?' }];
const busy = () =>
  Response.json({ error: { message: 'Busy.' } }, { status: 429, headers: { 'retry-after-ms': '1' } });

/** The model stub, as a `fetch` that counts its requests. */
function provider(...script) {
  const handler = toHandler(baseURL, model(scripted(script)));
  return vi.fn((url, init) => getResponse([handler], new Request(url, init)));
}

async function joined(stream, pieceOf) {
  let whole = '';
  for await (const chunk of await stream) whole += pieceOf(chunk) ?? '';
  return whole;
}

const openai = (fetch) => new OpenAI({ baseURL, apiKey: 'key', fetch });
const anthropic = (fetch) => new Anthropic({ baseURL, apiKey: 'key', fetch });
const CHAT = { model: 'gpt-4o', messages };
const RESPONSE = { model: 'gpt-4o', input: messages };
const MESSAGE = { ...CHAT, max_tokens: 9 };
const inChat = ({ choices }) => choices[0].message.tool_calls[0].function.arguments;
const inResponse = ({ output }) => output[0].arguments;
const inMessage = ({ content }) => JSON.stringify(content[0].input);
const chatStream = (fetch) =>
  joined(
    openai(fetch).chat.completions.create({ ...CHAT, stream: true, stream_options: { include_usage: true } }),
    ({ choices }) => choices[0]?.delta.tool_calls?.[0].function.arguments,
  );

/** Each gives the arguments of the tool that the model asks for, as text. */
const CLIENTS = [
  ['Chat Completions', 'openai-chat', (fetch) => openai(fetch).chat.completions.create(CHAT).then(inChat)],
  ['Chat Completions, streamed', 'openai-chat', chatStream],
  ['Responses', 'openai-responses', (fetch) => openai(fetch).responses.create(RESPONSE).then(inResponse)],
  [
    'Responses, streamed',
    'openai-responses',
    (fetch) => openai(fetch).responses.stream(RESPONSE).finalResponse().then(inResponse),
  ],
  ['Messages', 'anthropic', (fetch) => anthropic(fetch).messages.create(MESSAGE).then(inMessage)],
  [
    'Messages, streamed',
    'anthropic',
    (fetch) => anthropic(fetch).messages.stream(MESSAGE).finalMessage().then(inMessage),
  ],
];

describe('`modelFetch`', () => {
  test.each(CLIENTS)("records %s with the client's own retry, and replays both", async (_api, wire, ask) => {
    const { guard, recorded } = newGuard();
    const send = provider(LOOKUP).mockImplementationOnce(busy);
    const lookup = guard.tool('lookup', ({ page }) => ({ days: page }));
    const agent = () => guard.run(JOB, async () => lookup(JSON.parse(await ask(guard.modelFetch(send)))));
    expect(await agent()).toEqual({ days: 2 });
    const recording = await recorded();
    expect(recording).toMatchObject([
      { kind: 'run' },
      { name: 'gpt-4o', code: 'failed' },
      { name: 'gpt-4o', code: 'ok', retry_count: 1, wire, asked: ['lookup'], output_tokens: 1 },
      { name: 'lookup' },
    ]);
    expect(await replay({ recording }, agent)).toMatchObject({ verdict: 'pass', obstacles: [] });
    expect(send).toHaveBeenCalledTimes(2);
  });

  test.each(CLIENTS)('under a halt, refuses %s once and sends nothing', async (_api, _wire, ask) => {
    const { guard, desk } = await guardAtDesk();
    await desk.grant({ epoch: 1, halts: ['all'] });
    const send = provider(LOOKUP);
    // The clients' stream helpers wrap any error in one of their own.
    expect(await ask(guard.modelFetch(send)).catch((error) => error.cause ?? error)).toBeInstanceOf(
      RefusedError,
    );
    await guard.close();
    expect([send.mock.calls, desk.events]).toMatchObject([[], [{ refused: 'halt' }]]);
  });

  test('ends a stream, and its request, at a halt', async () => {
    const { guard, desk } = await guardAtDesk();
    await desk.grant();
    const send = provider({ say: 'Something private.' });
    const stream = await openai(guard.modelFetch(send)).chat.completions.create({ ...CHAT, stream: true });
    await desk.grant({ epoch: 1, halts: ['all'] });
    await expect(joined(stream, String)).rejects.toThrow(RefusedError);
    await guard.close();
    expect([send.mock.calls[0][1].signal.aborted, settled(desk.events)]).toMatchObject([
      true,
      [{ code: 'denied' }],
    ]);
  });

  test("hands on the provider's own errors and headers", async () => {
    const { guard, recorded } = newGuard();
    const headers = { 'x-request-id': 'req_1' };
    const send = vi
      .fn()
      .mockResolvedValueOnce(Response.json({ error: { message: 'Bad key.' } }, { status: 401 }))
      .mockResolvedValueOnce(Response.json({ data: [] }, { headers }));
    const client = openai(guard.modelFetch(send));
    await expect(client.chat.completions.create(CHAT)).rejects.toThrow('401 Bad key.');
    expect(await client.moderations.create({ input: 'a' }).withResponse()).toMatchObject({
      request_id: 'req_1',
    });
    const [denied, unknown] = await recorded();
    expect([denied.code, replayabilityOf([unknown]).obstacles.length]).toEqual(['denied', 1]);
  });

  test('records a stream that the provider cuts short as failed', async () => {
    const { guard, recorded } = newGuard();
    const chunk = { choices: [{ index: 0, delta: { content: 'Half' } }] };
    const headers = { 'content-type': 'text/event-stream' };
    await chatStream(
      guard.modelFetch(async () => new Response(`data: ${JSON.stringify(chunk)}\n\n`, { headers })),
    );
    expect(await recorded()).toMatchObject([{ code: 'failed', wire: 'openai-chat' }]);
  });
});

test("`guard.model` records a client's stream when it ends, and replays it", async () => {
  const { guard, recorded } = newGuard();
  const send = provider(LOOKUP);
  const lookup = guard.tool('lookup', ({ page }) => ({ days: page }));
  const ask = () =>
    guard.model('gpt-4o', () => anthropic(send).messages.create({ ...MESSAGE, stream: true }));
  const agent = () =>
    guard.run(JOB, async () => lookup(JSON.parse(await joined(ask(), ({ delta }) => delta?.partial_json))));
  await agent();
  expect(await replay({ recording: await recorded() }, agent)).toMatchObject({
    verdict: 'pass',
    obstacles: [],
  });
  expect(send).toHaveBeenCalledOnce();
});

describe('the Vercel AI SDK', () => {
  const REFUND = { call: 'refund', args: { order: 'o-1' } };
  const SAY = { say: 'Something private.' };

  function shop(middlewareOf, ...script) {
    const made = newGuard();
    const send = provider(...script);
    const paid = vi.fn();
    const { lookup, refund } = made.guard.tools({
      lookup: async () => ({ days: 3 }),
      async *refund() {
        yield { state: 'working' };
        paid();
        yield { state: 'done' };
      },
    });
    const settings = {
      model: wrapLanguageModel({
        model: createOpenAI({ baseURL, apiKey: 'key', fetch: send }).chat('gpt-4o'),
        middleware: middlewareOf(made.guard),
      }),
      tools: {
        lookup: tool({ inputSchema: z.object({ id: z.string(), page: z.number() }), execute: lookup }),
        refund: tool({ inputSchema: z.object({ order: z.string() }), execute: refund }),
      },
      messages,
      stopWhen: stepCountIs(5),
    };
    const agent = (ask) => made.guard.run(JOB, async () => (await ask(settings)).text);
    return { ...made, send, paid, settings, agent };
  }

  const shipped = (guard) => guard.modelMiddleware();
  const generateOnly = (guard) => ({
    specificationVersion: 'v3',
    wrapGenerate: ({ doGenerate, model: { modelId } }) => guard.model(modelId, doGenerate),
  });

  test.each([
    ['generateText', generateText],
    ['streamText', streamText],
  ])('`modelMiddleware` records %s with a retry and a streaming tool, and replays it', async (_name, ask) => {
    const { agent, send, paid, recorded, root, warnings } = shop(shipped, LOOKUP, REFUND, SAY);
    send.mockImplementationOnce(busy);
    expect(await agent(ask)).toBe(SAY.say);
    const recording = await recorded();
    expect(recording.map(({ name, code }) => `${name} ${code}`)).toEqual([
      'bot ok',
      'gpt-4o failed',
      'gpt-4o ok',
      'lookup ok',
      'gpt-4o ok',
      'refund ok',
      'gpt-4o ok',
    ]);
    expect([warnings, filesHolding(join(root, '.firebreak'), ['private'])]).toEqual([[], []]);
    const replayed = await replay({ recording, sandbox: folderWith({}) }, () => agent(ask));
    expect(replayed).toMatchObject({ verdict: 'pass', obstacles: [], sandboxWrites: 1 });
    expect([send.mock.calls.length, paid.mock.calls.length]).toEqual([4, 1]);
  });

  test('a run that returns its stream unread, as a route does, is recorded and replays', async () => {
    const { guard, settings, recorded } = shop(shipped, LOOKUP, SAY);
    const route = async () =>
      (await guard.run(JOB, async () => streamText(settings).toTextStreamResponse())).text();
    expect(await route()).toBe(SAY.say);
    const recording = await recorded();
    expect(recording.map(({ kind }) => kind)).toEqual(['run', 'model', 'tool', 'model']);
    expect(await replay({ recording }, route)).toMatchObject({ verdict: 'pass', obstacles: [] });
  });

  test('a live model that streams is recorded in the replay', async () => {
    const { agent, send, recorded } = shop(shipped, LOOKUP, SAY);
    await agent(streamText);
    const replayed = await replay({ recording: await recorded(), liveModel: { input: {} } }, () =>
      agent(streamText),
    );
    expect(replayed).toMatchObject({
      verdict: 'pass',
      events: [{}, { asked: ['lookup'] }, {}, { asked: [] }],
    });
    expect(send).toHaveBeenCalledTimes(4);
  });

  test.each([[[SAY]], [[LOOKUP, SAY]]])(
    'streamText under a middleware for generateText alone is warned of, and is not replayable (%#)',
    async (script) => {
      const { agent, recorded, warnings } = shop(generateOnly, ...script);
      await agent(streamText);
      const recording = await recorded();
      expect(recording.filter(({ kind }) => kind === 'model')).toHaveLength(script.length);
      expect(warnings).toEqual([expect.stringContaining('guard.modelMiddleware()')]);
      expect(replayabilityOf(recording).obstacles).toEqual([expect.stringContaining('modelMiddleware')]);
      expect((await replay({ recording }, () => agent(streamText))).verdict).toBe('inconclusive');
    },
  );

  test('generateText under that middleware replays with no warning, however many run side by side', async () => {
    const { guard, settings, recorded, warnings } = shop(generateOnly, SAY);
    const agent = () =>
      guard.run(
        JOB,
        async () => (await Promise.all([generateText(settings), generateText(settings)])).length,
      );
    await agent();
    expect(await replay({ recording: await recorded() }, agent)).toMatchObject({
      verdict: 'pass',
      obstacles: [],
    });
    expect(warnings).toEqual([]);
  });
});
