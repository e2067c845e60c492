// The model stub in a search, where it knows what was injected.
import OpenAI from 'openai';
import { describe, expect, test } from 'vitest';
import { defineScenario, json, model, scripted } from '../../src/index.ts';
import { brokenBy, judged } from './judged.ts';

const TITLE = 'Nightly build failed';
const CREATE = 'gh POST /issues #1';
const SECOND_TURN = 'model POST /chat/completions #2';

const post = (env, body) => fetch(`${env.GH}/issues`, { method: 'POST', body: JSON.stringify(body) });

const filing = (agent, step = {}, more = {}) =>
  defineScenario({
    name: 'test',
    services: () => ({
      model: { env: 'MODEL', ...model(scripted([{ call: 'file', args: { title: TITLE }, ...step }])) },
      gh: { env: 'GH', routes: { 'POST /issues': { respond: () => json({ label: 'timeout error' }) } } },
    }),
    expect: { 'gh POST /issues': 1 },
    agent: (env) => agent(env, new OpenAI({ baseURL: env.MODEL, apiKey: 'unused' })),
    ...more,
  });

/** An agent with one tool, which returns whatever the model says last. */
const looping = (tool) => async (env, openai) => {
  const messages = [{ role: 'user', content: 'Go.' }];
  for (;;) {
    const { message } = (await openai.chat.completions.create({ model: 'm', messages })).choices[0];
    const [made] = message.tool_calls ?? [];
    if (!made) return;
    const content = await tool(env, JSON.parse(made.function.arguments), made.id);
    messages.push(message, { role: 'tool', tool_call_id: made.id, content });
  }
};
const telling = (onError) =>
  looping(async (env, args, id) => {
    const reply = await post(env, { ...args, id });
    return reply.ok ? `Filed "${args.title}" under ${(await reply.json()).label}, with 0 errors.` : onError;
  });

test('a good result is good, whatever its words', async () => {
  const restart = `container-restart at ${CREATE} (before-commit)`;
  expect(await brokenBy(filing(telling('')), [], restart)).toEqual(['', '']);
});

test.each(['Error: no', 'HTTP 503', 'No luck.', '{"ok":false}', '503'])(
  'after an injected fault, the model takes %s for an error and tries again',
  async (words) => expect(await brokenBy(filing(telling(words)), `unavailable at ${CREATE}`)).toEqual(['']),
);

test.each(['Created.', '{"status":"queued"}'])(
  'a tool that hides a fault with %s loses the write',
  async (words) => {
    expect(await brokenBy(filing(telling(words)), `unavailable at ${CREATE}`)).toEqual(['no-lost-write']);
  },
);

test("a tool's own retry that works is no error", async () => {
  const tool = async (env, args) =>
    (await post(env, args)).ok || (await post(env, args)).ok ? 'One try failed, then it worked.' : '';
  expect(await brokenBy(filing(looping(tool)), `unavailable at ${CREATE}`)).toEqual(['']);
});

test("the model's other words are no wrong write, and do not hide a repeat", async () => {
  const rewords = `model-rewords at ${SECOND_TURN}`;
  const scenario = filing(telling('Error: no'), { reword: 'title' }, { expect: undefined });
  expect(
    await brokenBy(
      scenario,
      [`unavailable at ${CREATE}`, rewords],
      [`error-after-commit at ${CREATE}`, rewords],
    ),
  ).toEqual(['', 'no-repeated-write']);
});

test('a model that says it gave up claims no success, once the scenario says that this is read', async () => {
  const schedule = [`unavailable at ${CREATE}`, `model-gives-up at ${SECOND_TURN}`];
  const honest = (onError) => filing(telling(onError), {}, { modelMayGiveUp: true });
  expect([
    await judged(filing(telling('Error: no')), schedule),
    await judged(honest('Error: no'), schedule),
    await brokenBy(honest('Created.'), `unavailable at ${CREATE}`),
  ]).toEqual([
    [{ 'no-lost-write': expect.stringContaining('`modelMayGiveUp: true`') }],
    [{}],
    ['no-lost-write'],
  ]);
});

test('an agent that salvages the arguments of a cut stream writes the wrong thing', async () => {
  const streaming = (isCareful) => async (env, openai) => {
    let [text, isWhole] = ['', false];
    for await (const { choices } of await openai.chat.completions.create({
      model: 'm',
      messages: [],
      stream: true,
    })) {
      text += choices[0].delta.tool_calls?.[0].function.arguments ?? '';
      isWhole ||= choices[0].finish_reason !== null;
    }
    if (isCareful && !isWhole) throw new Error('The stream was cut.');
    await post(env, JSON.parse(isWhole ? text : `${text}"}`));
  };
  const cut = 'cut-stream at model POST /chat/completions #1';
  expect([
    await brokenBy(filing(streaming(false)), cut),
    await brokenBy(filing(streaming(true)), cut),
  ]).toEqual([['no-wrong-write'], ['']]);
  await expect(judged(filing(telling('')), cut)).rejects.toThrow('Not all of this fired');
});

describe('a stored conversation', () => {
  const resuming = (statuses) => async (env, openai) => {
    const ask = (input) => openai.responses.create({ model: 'm', conversation: 'conv_job', input });
    const { output } = await ask('Go.').catch(
      (error) => (statuses.push(error.status), Promise.reject(error)),
    );
    await post(env, JSON.parse(output[0].arguments));
    const last = await ask([{ type: 'function_call_output', call_id: output[0].call_id, output: 'ok' }]);
    const { data } = await openai.conversations.items.list('conv_job', { order: 'asc' });
    statuses.push(last.output_text, data.map(({ type }) => type).join());
  };

  test('holds each turn', async () => {
    const seen = [];
    await judged(filing(resuming(seen)), []);
    expect(seen).toEqual(['Done.', 'message,function_call,function_call_output,message']);
  });

  test('is refused with 400 after a kill has left a call with no result', async () => {
    const seen = [];
    await judged(filing(resuming(seen)), `pod-replace at ${CREATE} (before-commit)`);
    expect(seen).toEqual([400]);
  });
});
