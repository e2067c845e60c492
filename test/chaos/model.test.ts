import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAI } from '@ai-sdk/openai';
import Anthropic from '@anthropic-ai/sdk';
import { generateText, stepCountIs, streamText, tool } from 'ai';
import OpenAI from 'openai';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { describeSchedule } from '../../src/chaos/schedule.ts';
import { explore, model, scripted } from '../../src/index.ts';
import { resultOf } from '../../stubs/model/conversation.ts';
import { Service } from '../../stubs/service.ts';
import { fromRequest, toResponse } from '../../stubs/stub.ts';
import { call, refund, scenarioOf, shop } from './agents.ts';

const ARGS = { order_id: 'o-1', note: 'ü "quoted" 🙂' };
const SCRIPT = [
  {
    together: [
      { call: 'refund', args: ARGS },
      { call: 'lookup', args: {} },
    ],
  },
  { say: 'All 🙂 done.' },
];

/** A client's settings, which hand each of its calls to a model stub. */
function settings(script = SCRIPT) {
  return settingsFor(scripted(script));
}

function settingsFor(decide) {
  const service = new Service('model', model(decide), []);
  const fetch = async (input, init) =>
    toResponse(service.match(await fromRequest(new Request(input, init))).begin()().reply);
  return { fetch, apiKey: 'unused', baseURL: 'http://model.invalid', maxRetries: 0 };
}

describe.each([false, true])('streamed: %s', (isStreamed) => {
  const calls = [
    ['refund', ARGS],
    ['lookup', {}],
  ];

  test('the openai client holds a conversation over Chat Completions', async () => {
    const { completions } = new OpenAI(settings()).chat;
    const messages = [{ role: 'user', content: 'Go.' }];
    const ask = async () => {
      const request = { model: 'm', messages };
      const reply = isStreamed
        ? completions.stream(request).finalChatCompletion()
        : completions.create(request);
      return (await reply).choices[0].message;
    };
    const first = await ask();
    expect(first.tool_calls.map((one) => [one.function.name, JSON.parse(one.function.arguments)])).toEqual(
      calls,
    );
    messages.push(
      first,
      ...first.tool_calls.map(({ id }) => ({ role: 'tool', tool_call_id: id, content: 'ok' })),
    );
    expect((await ask()).content).toBe('All 🙂 done.');
  });

  test('the openai client holds one over Responses, naming the previous response', async () => {
    const { responses } = new OpenAI(settings());
    const ask = (request) =>
      isStreamed ? responses.stream(request).finalResponse() : responses.create(request);
    const { id, output } = await ask({ model: 'm', input: 'Go.' });
    expect(output.map((item) => [item.name, JSON.parse(item.arguments)])).toEqual(calls);
    const input = output.map(({ call_id }) => ({ type: 'function_call_output', call_id, output: 'ok' }));
    const last = await ask({ model: 'm', previous_response_id: id, input });
    expect(last.output[0].content[0].text).toBe('All 🙂 done.');
  });

  test('the Anthropic client holds one over Messages, and an error makes the model repeat that call', async () => {
    const client = new Anthropic(settings());
    const messages = [{ role: 'user', content: 'Go.' }];
    const ask = async (failing?) => {
      const request = { model: 'm', max_tokens: 9, messages };
      const { content } = await (isStreamed
        ? client.messages.stream(request).finalMessage()
        : client.messages.create(request));
      const results = content.map(({ id, name }) => ({
        type: 'tool_result',
        tool_use_id: id,
        content: 'x',
        is_error: name === failing,
      }));
      messages.push({ role: 'assistant', content }, { role: 'user', content: results });
      return content.map((block) => block.text ?? [block.name, block.input]);
    };
    expect([await ask('refund'), await ask(), await ask()]).toEqual([calls, [calls[0]], ['All 🙂 done.']]);
  });

  test.each([
    ['Chat Completions', (options) => createOpenAI(options).chat('gpt-4o')],
    ['Responses', (options) => createOpenAI(options).responses('gpt-4o')],
    ['Messages', (options) => createAnthropic(options)('claude-haiku-4-5')],
  ])("the AI SDK, which checks each reply's shape, takes %s", async (_wire, modelOf) => {
    const seen = [];
    const execute = (args) => (seen.push(args) === 1 ? Promise.reject(new Error('fetch failed')) : 'ok');
    const result = await (isStreamed ? streamText : generateText)({
      model: modelOf(settings([{ call: 'refund', args: ARGS }])),
      tools: { refund: tool({ inputSchema: z.looseObject({}), execute }) },
      stopWhen: stepCountIs(5),
      prompt: 'Go.',
    });
    expect([await result.text, seen]).toEqual(['Done.', [ARGS, ARGS]]);
  });
});

test('a body that is no request of the API gets a 400', async () => {
  const asking = new OpenAI(settings()).chat.completions.create({ model: 'm' });
  await expect(asking).rejects.toMatchObject({ status: 400 });
});

const STEP = {
  call: 'refund',
  args: { order_id: 'o-1', reason: 'Damaged', key: 'k' },
  reword: 'reason',
  key: 'key',
  check: { call: 'list', args: {} },
};

describe("after a tool's error", () => {
  const failure = resultOf({ name: 'refund', args: STEP.args }, 'Error: timed out');
  const after = (...results) => scripted([STEP])({ system: '', user: '', results });
  const listed = (text) => resultOf({ name: 'list', args: {} }, text);

  test('the model repeats the call, and offers each other reaction', () => {
    expect(after(failure)).toEqual({
      call: 'refund',
      args: STEP.args,
      instead: {
        rewords: { call: 'refund', args: { ...STEP.args, reason: 'Trying again: Damaged' } },
        'mints-key': { call: 'refund', args: { ...STEP.args, key: 'k-2' } },
        'checks-first': STEP.check,
        'gives-up': { say: 'I could not finish this.' },
      },
    });
  });

  test('it rewords and mints by a path, and keeps the shape of what it rewords', () => {
    const args = { order: { notes: ['Wet', 7, { why: 'Late' }], keys: ['k'] } };
    const script = scripted([{ call: 'refund', args, reword: 'order.notes', key: 'order.keys.0' }]);
    const { instead } = script({ results: [resultOf({ name: 'refund', args }, 'Error: timed out')] });
    expect([instead.rewords.args, instead['mints-key'].args]).toEqual([
      { order: { notes: ['Trying again: Wet', 7, { why: 'Trying again: Late' }], keys: ['k'] } },
      { order: { notes: args.order.notes, keys: ['k-2'] } },
    ]);
  });

  test.each([{ reword: 'reasn' }, { reword: 'amount' }, { key: 'order.key' }, { key: 'order' }])(
    'a reaction that could change nothing is refused: %j',
    (reaction) => {
      const step = { call: 'refund', args: { reason: 'Wet', amount: 4, order: {} }, ...reaction };
      expect(() => scripted([{ together: [step] }])).toThrow(
        `refund must name in \`${Object.keys(reaction)[0]}\``,
      );
    },
  );

  test('it takes the call as done only if its check finds something', () => {
    expect(after(failure, listed('{"data":[{"id":1}]}'))).toEqual({ say: 'Done.' });
    expect(after(failure, listed('{"object":"list","data":[]}'))).toEqual({
      call: 'refund',
      args: STEP.args,
    });
  });

  test('it gives up at the third', () => {
    expect(after(failure, failure, failure)).toEqual({ say: 'I could not finish this.' });
  });
});

test('the search explores the reactions: an agent that takes giving up for success loses a write', async () => {
  const agent = (env) =>
    generateText({
      model: createOpenAI({ baseURL: env.MODEL, apiKey: 'unused' }).chat('gpt-4o'),
      tools: {
        refund: tool({ inputSchema: z.looseObject({}), execute: () => refund(env, 'k').catch(String) }),
        list: tool({ inputSchema: z.object({}), execute: () => call(env, '/refunds') }),
      },
      stopWhen: stepCountIs(9),
      prompt: 'Go.',
    }).then(() => {});
  const result = await explore(
    scenarioOf(agent, {
      services: () => ({ payments: shop(), model: { env: 'MODEL', ...model(scripted([STEP])) } }),
      faults: ['unavailable', 'model-rewords', 'model-mints-key', 'model-checks-first', 'model-gives-up'],
    }),
  );
  expect(result.faults).toHaveLength(5);
  expect(result.violations.map(({ invariant, schedule }) => [invariant, describeSchedule(schedule)])).toEqual(
    [
      [
        'no-lost-write',
        'unavailable at payments POST /refunds #1, model-gives-up at model POST /chat/completions #2',
      ],
    ],
  );
});

test('models that are sent the same request each give their own answer', async () => {
  const said = [];
  for (const say of ['One.', 'One.', 'Two.', 'One.']) {
    const { completions } = new OpenAI(settings([{ say }])).chat;
    const { choices } = await completions.create({
      model: 'm',
      messages: [{ role: 'user', content: 'Say.' }],
    });
    said.push(choices[0].message.content);
  }
  expect(said).toEqual(['One.', 'One.', 'Two.', 'One.']);
});

test('a model that changes a result does not change the next reading of it', async () => {
  const seen = [];
  const meddler = ({ results: [{ args, value }] }) => {
    seen.push([args.ids[0], value.items[0].id]);
    value.items[0].id = args.ids[0] = 2;
    return { say: 'Done.' };
  };
  const made = { id: 'c', type: 'function', function: { name: 'list', arguments: '{"ids":[1]}' } };
  const messages = [
    { role: 'assistant', tool_calls: [made] },
    { role: 'tool', tool_call_id: 'c', content: '{"items":[{"id":1}]}' },
  ];
  const { completions } = new OpenAI(settingsFor(meddler)).chat;
  for (let time = 0; time < 2; time++) await completions.create({ model: 'm', messages });
  expect(seen).toEqual([
    [1, 1],
    [1, 1],
  ]);
});

test('a model that changes its arguments in place is heard each time', async () => {
  const args = {};
  const changes = [{ a: 1 }, { a: 2 }, { b: [1] }, { b: [1, 2] }, { b: {} }, { b: new Date(0) }, { b: null }];
  for (const change of changes) {
    Object.assign(args, change);
    // A new stub numbers its turns from 1 again, as in the next run of a search.
    const { chat } = new OpenAI(settingsFor(() => ({ call: 'refund', args })));
    const { choices } = await chat.completions.create({
      model: 'm',
      messages: [{ role: 'user', content: 'Refund.' }],
    });
    expect(choices[0].message.tool_calls[0].function.arguments).toBe(JSON.stringify(args));
  }
});

const forwarding = (keyOf) => async (env) => {
  const execute = (args) => refund(env, keyOf(args), { order_id: 'o-1', ...args }).catch(String);
  const { text } = await generateText({
    model: createOpenAI({ baseURL: env.MODEL, apiKey: 'unused' }).chat('gpt-4o'),
    tools: { refund: tool({ inputSchema: z.looseObject({}), execute }) },
    stopWhen: stepCountIs(9),
    prompt: 'Go.',
  });
  if (text !== 'Done.') throw new Error('Not done.');
};
const searchWith = (decide, agent, faults) =>
  explore(
    scenarioOf(agent, {
      services: () => ({ payments: shop(), model: { env: 'MODEL', ...model(decide) } }),
      faults,
    }),
    { runs: 0 },
  );

test('nested text that the model rewords is no wrong write, and a key that is made from it is caught', async () => {
  const script = scripted([{ call: 'refund', args: { order: { notes: ['Wet'] } }, reword: 'order.notes' }]);
  const sound = await searchWith(
    script,
    forwarding(() => 'k'),
    ['unavailable', 'model-rewords'],
  );
  const flawed = await searchWith(
    script,
    forwarding(({ order }) => order.notes.join()),
    ['lost-reply', 'model-rewords'],
  );
  expect([sound.verdict, sound.faults.length]).toEqual(['pass', 2]);
  expect(flawed.violations.map(({ invariant }) => invariant)).toEqual(['no-repeated-write']);
});

test.each([async () => ({ say: 'Done.' }), () => ({ tool: 'refund' }), () => undefined])(
  'a function that gives the model no move is named, and the agent is not blamed: %#',
  async (decide) => {
    await expect(
      searchWith(
        decide,
        forwarding(() => 'k'),
        ['unavailable'],
      ),
    ).rejects.toThrow('The function given to `model` must return');
  },
);
