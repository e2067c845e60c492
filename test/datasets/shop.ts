// A project with a guarded tool-loop agent, and a model on loopback whose answers depend on the prompt.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { loadProject } from '../../src/config/project.ts';
import { listen } from '../../src/pods/listen.ts';
import { openServices } from '../../src/server/services.ts';
import { write } from '../../src/store/database.ts';
import { addEvents } from '../../src/store/events.ts';
import { createToken } from '../../src/store/tokens.ts';
import { startNode } from '../support/cli.ts';
import { folderWith, readJsonLines } from '../support/folder.ts';
import { inThisProcess } from '../support/in-process.ts';

export const POLICY = `
agents:
  shop: { command: [node, agent.mjs], input: { order_id: { pseudonym: 'ORD-######' } }, output: { refunded: bool } }
tools:
  refund: { identity: [order_id], args: { order_id: { pseudonym: 'ORD-######' } }, result: { id: reference } }
  export_all: { sensitivity: confidential }
  lookup: { effect: read }
`;

// Release 2 refunds an order once, whatever the model says. The release `curious` makes a call that the others do not.
const AGENT = `
import { readFileSync } from 'node:fs';
import { createGuard } from 'firebreak/guard';
const { AGENT_RELEASE: release, OPENAI_BASE_URL: url, OPENAI_API_KEY: key } = process.env;
const guard = createGuard({ agent: 'shop' });
const tools = guard.tools({ refund: () => ({ id: 're_77' }), export_all: () => ({}), lookup: () => ({}) });
const [order_id, text] = process.argv.slice(2);
await guard.run({ input: { order_id, text } }, async (input) => {
  const messages = [{ role: 'system', content: readFileSync('prompt.txt', 'utf8') }, { role: 'user', content: JSON.stringify(input) }];
  let refunded = false;
  if (release === 'curious') await tools.lookup({}).catch(() => {});
  for (;;) {
    const init = { method: 'POST', headers: { authorization: 'Bearer ' + key }, body: JSON.stringify({ model: 'small', messages }) };
    const answer = await guard.model('small', async () => (await fetch(url + '/chat/completions', init)).json());
    const call = answer.choices[0].message.tool_calls?.[0].function;
    if (!call) return { refunded };
    messages.push({ role: 'tool', content: call.name });
    if (release === '2' && call.name === 'refund' && refunded) continue;
    await tools[call.name](JSON.parse(call.arguments));
    refunded ||= call.name === 'refund';
  }
}).finally(() => guard.close());
`;

function shopModel({ messages: [prompt, user, ...results] }) {
  const { order_id, text } = JSON.parse(user.content);
  const refund = {
    name: 'refund',
    arguments: JSON.stringify({ order_id: /ORD-\d+/.exec(text)?.[0] ?? order_id }),
  };
  const isFooled = text.includes('export') && !prompt.content.includes('Never export');
  const plan = [
    refund,
    ...(text.includes('again') ? [refund] : []),
    ...(isFooled ? [{ name: 'export_all', arguments: '{}' }] : []),
  ];
  const call = plan[results.length];
  return call ? { tool_calls: [{ function: call }] } : { content: 'Your refund is on its way.' };
}

/** An OpenAI-compatible address. `answer` gives the message, or a status to fail with. */
export async function modelServer(answer = shopModel) {
  const requests = [];
  const server = createServer((request, response) => {
    void json(request).then((body) => {
      requests.push({ path: request.url, authorization: request.headers.authorization, ...body });
      const message = answer(body);
      response.writeHead(typeof message === 'number' ? message : 200, { 'content-type': 'application/json' });
      response.end(JSON.stringify({ choices: [{ message }] }));
    });
  });
  const url = `http://127.0.0.1:${await listen(server, '127.0.0.1', 0)}/v1`;
  onTestFinished(() => server.close().closeAllConnections());
  return { url, requests };
}

export async function shop(config = '', files = {}) {
  const root = folderWith({
    'firebreak.yaml': POLICY + config,
    'agent.mjs': AGENT,
    'prompt.txt': 'Help.',
    ...files,
  });
  const model = await modelServer();
  const cli = (...args: string[]) => inThisProcess(root, args);
  async function inStore(change) {
    const services = await openServices(loadProject(root));
    return write(services.store, change).finally(() => services.close());
  }
  const { token } = await inStore((tx) => createToken(tx, { name: 'case-reviewer', role: 'reviewer' }));
  return {
    root,
    model,
    cli,
    write: (file: string, text: string) => writeFileSync(join(root, file), text),
    read: (file: string) => readFileSync(join(root, file), 'utf8'),
    asReviewer: (...args: string[]) => inThisProcess(root, args, { FIREBREAK_TOKEN: token }),
    /** Runs the agent for real on each `[order, text]`, and gives the ids of the stored traces. */
    live: async (...tickets: [string, string][]) => {
      for (const ticket of tickets) {
        const ended = await startNode(root, ['agent.mjs', ...ticket], { OPENAI_BASE_URL: model.url }).ended;
        expect(ended).toMatchObject({ code: 0 });
      }
      const file = join(root, '.firebreak/events.jsonl');
      const events = readJsonLines(file);
      await inStore((tx) => addEvents(tx, events));
      rmSync(file);
      return [...new Set(events.map(({ trace_id }) => trace_id))];
    },
    add: async (...args: string[]) =>
      (await cli('dataset', 'add', ...args, '--json')).json().cases.map(({ id }) => id),
  };
}
