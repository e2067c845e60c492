import Anthropic from '@anthropic-ai/sdk';
import { getResponse } from 'msw';
import OpenAI from 'openai';
import { expect, test, vi } from 'vitest';
import { replay } from '../../src/guard/index.ts';
import { model, scripted } from '../../stubs/model.ts';
import { toHandler } from '../../stubs/msw.ts';
import { JOB, newGuard } from './guarded.ts';

const handler = toHandler(
  'http://model.invalid',
  model(scripted([{ call: 'lookup', args: { id: 'o-1', page: 2 } }])),
);
const fetch = vi.fn((url, init) => getResponse([handler], new Request(url, init)));
const settings = { baseURL: 'http://model.invalid', apiKey: 'key', fetch };
const [openai, anthropic] = [new OpenAI(settings), new Anthropic(settings)];
const messages = [{ role: 'user', content: 'Where is my order?' }];

const chat = (name) => openai.chat.completions.create({ model: name, messages });
const argsInChat = ({ choices }) => JSON.parse(choices[0].message.tool_calls[0].function.arguments);

test.each([
  ["OpenAI's Chat Completions", chat, argsInChat],
  [
    "OpenAI's Responses",
    (name) => openai.responses.create({ model: name, input: messages }),
    ({ output }) => JSON.parse(output[0].arguments),
  ],
  [
    "Anthropic's Messages",
    (name) => anthropic.messages.create({ model: name, max_tokens: 9, messages }),
    ({ content }) => content[0].input,
  ],
])(
  'a decision in %s is rebuilt from the trace, with the recorded model pinned',
  async (_wire, ask, argsIn) => {
    const { guard, recorded } = newGuard();
    const lookup = guard.tool('lookup', ({ page }) => ({ days: page }));
    const agent = (name) =>
      guard.run(JOB, async () => lookup(argsIn(await guard.model(name, () => ask(name)))));
    await agent('gpt-4o');
    const recording = await recorded();
    fetch.mockClear();

    const result = await replay({ recording }, () => agent('a-newer-model'));
    expect(result).toMatchObject({ verdict: 'pass', pinned: { models: ['gpt-4o'] } });
    expect(result.events).toMatchObject([{ result: { days: 2 } }, { name: 'gpt-4o' }, { args: { page: 2 } }]);
    expect(fetch).not.toHaveBeenCalled();
  },
);

test('an answer of an unknown format needs `rebuild`, and the result says so', async () => {
  async function replayWith(options) {
    const { guard, recorded } = newGuard();
    const lookup = guard.tool('lookup', () => ({}));
    const agent = () =>
      guard.run(JOB, async () =>
        lookup((await guard.model('gpt-4o', async () => ({ next: { page: 4 } }), options)).next),
      );
    await agent();
    return replay({ recording: await recorded() }, agent);
  }
  expect(await replayWith({})).toMatchObject({
    verdict: 'inconclusive',
    obstacles: [expect.stringContaining('`rebuild`')],
  });
  expect((await replayWith({ rebuild: ({ calls }) => ({ next: calls[0].args }) })).verdict).toBe('pass');
});

test('with a live model, the model is asked on the given input and the tools are still recorded ones', async () => {
  const { guard, recorded } = newGuard();
  const live = vi.fn(() => ({ days: 3 }));
  const lookup = guard.tool('lookup', live);
  const seen = vi.fn();
  const agent = (promptVersion) =>
    guard.run({ ...JOB, promptVersion }, async (input, context) => {
      seen(input, context.promptVersion);
      return guard.model('gpt-4o', () => chat('gpt-4o')).then((answer) => lookup(argsInChat(answer)));
    });
  await agent('12');
  const plan = { recording: await recorded(), liveModel: { input: { ticket: 'made-up' } } };
  fetch.mockClear();

  expect((await replay(plan, () => agent('13'))).verdict).toBe('pass');
  expect(seen).toHaveBeenLastCalledWith({ ticket: 'made-up' }, '13');
  expect([fetch.mock.calls.length, live.mock.calls.length]).toEqual([1, 1]);
});
