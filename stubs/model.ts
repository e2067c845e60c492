import { chatCompletions } from './model/chat-completions.ts';
import type { Decide, ModelDecision, Move } from './model/conversation.ts';
import { messages } from './model/messages.ts';
import { responses } from './model/responses.ts';
import type { Exchange, ModelTurn, WireReader } from './model/wire.ts';
import { type Call, json, type Route, type Stub } from './stub.ts';

export type { Conversation, Decide, ModelDecision } from './model/conversation.ts';
export { scripted, type ScriptStep } from './model/scripted.ts';

/**
 * A model that speaks OpenAI's Chat Completions and Responses and Anthropic's Messages, streamed or not.
 * Point the client's base URL at the stub, with or without `/v1`.
 */
export function model(decide: Decide): Stub {
  const wires = { '/chat/completions': chatCompletions, '/responses': responses(), '/messages': messages };
  const routes: Stub['routes'] = {};
  for (const [path, wire] of Object.entries(wires)) {
    routes[`POST ${path}`] = routes[`POST /v1${path}`] = routeOf(wire, decide);
  }
  return { routes };
}

function routeOf(wire: WireReader, decide: Decide): Route {
  // A call is asked for its choices and then answered, and is read only once for both.
  let last: { call: Call; exchange?: Exchange | undefined; decision?: ModelDecision | undefined } | undefined;
  function read(call: Call): NonNullable<typeof last> {
    if (last?.call === call) return last;
    const exchange = wire(call.body);
    return (last = { call, exchange, decision: exchange && decide(exchange.conversation) });
  }
  return {
    effect: 'read',
    choices: (call) => Object.keys(read(call).decision?.instead ?? {}),
    respond(call, { serial, choice }) {
      const { exchange, decision } = read(call);
      if (!exchange || !decision) {
        const message = `The model stub cannot read this as a request to ${call.path}.`;
        return json({ type: 'error', error: { type: 'invalid_request_error', message } }, 400);
      }
      const chosen = Object.entries(decision.instead ?? {}).find(([reaction]) => reaction === choice)?.[1];
      return exchange.reply(turnOf(chosen ?? decision, serial));
    },
  };
}

function turnOf(move: Move, serial: number): ModelTurn {
  const stamp = { id: String(serial), tokens: 1 };
  if ('say' in move) return { stamp, text: move.say, calls: [] };
  const calls = 'together' in move ? move.together : [move];
  return {
    stamp,
    text: '',
    calls: calls.map(({ call, args }, at) => ({ id: `call_${serial}_${at}`, name: call, args })),
  };
}
