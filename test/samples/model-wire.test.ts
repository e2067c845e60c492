// The stub is sent each request that a real provider was sent, and told to make the provider's move.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { model } from '../../stubs/model.ts';
import { Service } from '../../stubs/service.ts';
import { SAMPLES } from './folder.ts';

const FOLDER = join(SAMPLES, 'model-wire');

function exchangesIn(file) {
  return parse(readFileSync(join(FOLDER, file), 'utf8')).interactions.map(({ request, response }) => {
    const { pathname, search } = new URL(request.uri);
    const text = request.body ?? JSON.stringify(request.parsed_body);
    return {
      request: { method: 'POST', target: pathname + search, headers: {}, text },
      real: response.parsed_body ? [response.parsed_body] : framesOf(response.body.string),
    };
  });
}

const framesOf = (text) =>
  text.startsWith('{')
    ? [JSON.parse(text)]
    : [...text.matchAll(/^data: (.*)$/gm)].map(([, data]) =>
        data === '[DONE]' ? { type: data } : JSON.parse(data),
      );

/** The tool calls in a reply's frames, on any of the three wires. */
function callsIn(frames) {
  const calls = [];
  for (const frame of frames) {
    const { message, delta } = frame.choices?.[0] ?? {};
    const parts = [
      ...((message ?? delta)?.tool_calls ?? []).map((call) => call.function),
      ...(frame.output ?? frame.content ?? []),
      frame.content_block ?? frame.delta ?? {},
    ];
    for (const { name, arguments: json, partial_json, input } of parts) {
      if (name) calls.push({ call: name, text: '', input });
      if (json || partial_json) calls.at(-1).text += json ?? partial_json;
    }
  }
  return calls.map(({ call, text, input }) => ({ call, args: text ? JSON.parse(text) : input }));
}

/** Every field's path and type, such as `.choices[].index: number`. */
function shapeOf(value, path = '') {
  if (Array.isArray(value)) return value.flatMap((item) => shapeOf(item, `${path}[]`));
  if (value === null) return [];
  if (typeof value !== 'object') return [`${path}: ${typeof value}`];
  return Object.entries(value).flatMap(([key, field]) => shapeOf(field, `${path}.${key}`));
}

const endOf = (frames) =>
  frames
    .map((one) => one.choices?.[0]?.finish_reason ?? one.stop_reason ?? one.delta?.stop_reason ?? one.status)
    .find(Boolean);
const kindsOf = (frames) =>
  [...new Set(frames.map(({ type, object }) => type ?? object))].filter((kind) => kind !== 'ping');

function answer(request, move) {
  let heard;
  const decide = (conversation) => ((heard = conversation), move);
  const { reply } = new Service('model', model(decide), []).match(request).begin()();
  return { heard, reply };
}

describe.each(readdirSync(FOLDER))('%s', (file) => {
  test.each(exchangesIn(file))("exchange %$ gets a reply of the provider's shape", ({ request, real }) => {
    const together = callsIn(real);
    const { reply } = answer(request, together.length > 0 ? { together } : { say: 'Text.' });
    const ours = framesOf(reply.text);
    expect(reply.status).toBe(200);
    expect(reply.headers['content-type']).toBe(real.length > 1 ? 'text/event-stream' : 'application/json');
    expect([callsIn(ours), endOf(ours), kindsOf(ours)]).toEqual([together, endOf(real), kindsOf(real)]);
    expect(shapeOf(real)).toEqual(expect.arrayContaining(shapeOf(ours)));
  });
});

test.each([
  [
    'openai-tool-retry.yaml',
    [
      [{ city: 'CDMX' }, true],
      [{ city: 'Mexico City' }, false],
    ],
  ],
  [
    'openai-responses-tool-retry.yaml',
    [
      [{ loc_name: 'Londos' }, true],
      [{ loc_name: 'London' }, false],
    ],
  ],
  ['anthropic-parallel-tools.yaml', ['Alice', 'Bob', 'Charlie', 'Daisy'].map((name) => [{ name }, false])],
])('in %s, the stub sees which calls were made and which failed', (file, results) => {
  const { heard } = answer(exchangesIn(file).at(-1).request, { say: '' });
  expect(heard.results.map(({ args, failed }) => [args, failed])).toEqual(results);
});
