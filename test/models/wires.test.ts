import Anthropic from '@anthropic-ai/sdk';
import { generateText, jsonSchema, simulateReadableStream, streamText } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import OpenAI from 'openai';
import { describe, expect, test } from 'vitest';
import { buildAnswer, buildStream, readAnswer, StreamFold } from '../../src/models/wires.ts';

/** As it arrives from a provider. */
const sent = (data) => JSON.parse(JSON.stringify(data));

const WIRES = ['openai-chat', 'openai-responses', 'anthropic', 'ai-sdk'] as const;
const SAYS = { model: 'm-1', calls: [], text: 'All done.' };
const CALLS = {
  ...SAYS,
  calls: [
    { id: 'a', name: 'refund', args: { order: 'o-1' } },
    { id: 'b', name: 'refund', args: { order: 'o-2' } },
  ],
};

function folded(chunks, wire?) {
  const fold = new StreamFold(wire);
  for (const chunk of chunks) fold.add(chunk);
  return fold;
}

describe.each(WIRES)('%s', (wire) => {
  test.each([SAYS, CALLS])('a stream folds into the facts of the whole answer', (decision) => {
    const stamp = { id: 'x', tokens: 7 };
    const facts = { wire, model: 'm-1', asked: decision.calls.map(({ name }) => name) };
    const tokens = { inputTokens: 7, outputTokens: 7 };
    expect(readAnswer(buildAnswer(wire, decision, stamp))).toEqual({ ...facts, ...tokens });
    const fold = folded(buildStream(wire, decision, stamp));
    // Chat Completions streams its usage only when asked to.
    expect(fold.answer).toEqual(wire === 'openai-chat' ? facts : { ...facts, ...tokens });
    expect(fold.end).toBe('finished');
  });

  test('a stream that is cut off has no end, and one with an error has failed', () => {
    const chunks = buildStream(wire, CALLS);
    expect(folded(chunks.slice(0, 3)).end).toBeUndefined();
    expect(folded([{ type: 'error' }, ...chunks], wire).end).toBe('failed');
  });
});

describe("the clients' stream helpers rebuild the decision", () => {
  const options = (wire, decision) => ({
    apiKey: 'none',
    fetch: async () =>
      new Response(
        sent(buildStream(wire, decision))
          .map((chunk) => `event: ${chunk.type ?? 'message'}\ndata: ${JSON.stringify(chunk)}\n\n`)
          .join(''),
        { headers: { 'content-type': 'text/event-stream' } },
      ),
  });

  test.each([SAYS, CALLS])('openai', async (decision) => {
    const chat = new OpenAI(options('openai-chat', decision)).chat.completions;
    const completion = await chat.stream({ model: 'm-1', messages: [] }).finalChatCompletion();
    expect(completion.choices).toMatchObject(sent(buildAnswer('openai-chat', decision)).choices);
    const { responses } = new OpenAI(options('openai-responses', decision));
    const response = await responses.stream({ model: 'm-1', input: '' }).finalResponse();
    expect(response.output).toMatchObject(sent(buildAnswer('openai-responses', decision)).output);
  });

  test.each([SAYS, CALLS])('Anthropic', async (decision) => {
    const { messages } = new Anthropic(options('anthropic', decision));
    const message = await messages.stream({ model: 'm-1', max_tokens: 1, messages: [] }).finalMessage();
    expect(message).toMatchObject(sent(buildAnswer('anthropic', decision)));
  });

  test.each([SAYS, CALLS])('the AI SDK', async (decision) => {
    const model = new MockLanguageModelV3({
      doGenerate: sent(buildAnswer('ai-sdk', decision)),
      doStream: { stream: simulateReadableStream({ chunks: sent(buildStream('ai-sdk', decision)) }) },
    });
    const request = { model, prompt: 'Go.', tools: { refund: { inputSchema: jsonSchema({}) } } };
    for (const answer of [await generateText(request), streamText(request)]) {
      expect(await answer.text).toBe(decision === SAYS ? SAYS.text : '');
      expect((await answer.toolCalls).map(({ input }) => input)).toEqual(
        decision.calls.map(({ args }) => args),
      );
    }
  });
});
