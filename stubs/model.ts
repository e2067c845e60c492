import { textsIn } from './model/arguments.ts';
import { chatCompletions } from './model/chat-completions.ts';
import {
  checkDecision,
  type Decide,
  GIVE_UP,
  type ModelDecision,
  type Move,
  type ToolCall,
} from './model/conversation.ts';
import { messages } from './model/messages.ts';
import { responses } from './model/responses.ts';
import { ResultReader } from './model/result-reader.ts';
import { Conversations } from './model/stored-conversations.ts';
import { type Exchange, type ModelTurn, remembering, type WireReader } from './model/wire.ts';
import { type Call, json, type Route, type Stub } from './stub.ts';
import type { Witness } from './witness.ts';

export type { Conversation, Decide, ModelDecision } from './model/conversation.ts';
export { scripted, type ScriptStep } from './model/scripted.ts';

const STATELESS = { chat: remembering(chatCompletions), messages: remembering(messages) };

/**
 * A model that speaks OpenAI's Chat Completions and Responses and Anthropic's Messages, streamed or not.
 * Point the client's base URL at the stub, with or without `/v1`.
 */
export function model(decide: Decide): Stub {
  const conversations = new Conversations();
  const reader = new ResultReader();
  const chat = routeOf(STATELESS.chat, decide, reader);
  const response = routeOf(responses(conversations), decide, reader);
  const message = routeOf(STATELESS.messages, decide, reader);
  const { create, show, remove, addItems, listItems, removeItem } = conversations.routes();
  // Each run makes this table anew, and V8 builds and walks a literal far faster than an object of computed keys.
  return {
    sharesBodies: true,
    routes: {
      'POST /v1/chat/completions': chat,
      'POST /chat/completions': chat,
      'POST /v1/responses': response,
      'POST /responses': response,
      'POST /v1/messages': message,
      'POST /messages': message,
      'POST /v1/conversations': create,
      'POST /conversations': create,
      'GET /v1/conversations/:id': show,
      'GET /conversations/:id': show,
      'DELETE /v1/conversations/:id': remove,
      'DELETE /conversations/:id': remove,
      'POST /v1/conversations/:id/items': addItems,
      'POST /conversations/:id/items': addItems,
      'GET /v1/conversations/:id/items': listItems,
      'GET /conversations/:id/items': listItems,
      'DELETE /v1/conversations/:id/items/:item': removeItem,
      'DELETE /conversations/:id/items/:item': removeItem,
    },
  };
}

type Prepared = { exchange: Exchange; decision: ModelDecision } | { refusal: string };

function routeOf(wire: WireReader, decide: Decide, reader: ResultReader): Route {
  function read({ body, path }: Call, witness: Witness | undefined): Prepared {
    const exchange = wire(body);
    if (!exchange) return { refusal: `The model stub cannot read this as a request to ${path}.` };
    const { system, user, results, unanswered } = exchange.transcript;
    // What a kill between a call and its result leaves in a saved conversation. Every provider refuses it.
    if (unanswered.length > 0)
      return { refusal: `No tool output found for function call ${unanswered.join(', ')}.` };
    const shared = results.map((one) => reader.read(one, witness));
    if (decide.isScripted) return { exchange, decision: decide({ system, user, results: shared }) };
    return {
      exchange,
      decision: checkDecision(decide({ system, user, results: shared.map((one) => structuredClone(one)) })),
    };
  }

  // A call is asked for its choices and then answered, and is read only once for both.
  let last: { call: Call; prepared: Prepared } | undefined;
  const readOnce = (call: Call, witness: Witness | undefined): Prepared =>
    (last = last?.call === call ? last : { call, prepared: read(call, witness) }).prepared;

  return {
    effect: 'read',
    choices(call, witness) {
      const prepared = readOnce(call, witness);
      return 'decision' in prepared ? Object.keys(prepared.decision.instead ?? {}) : [];
    },
    respond(call, { serial, choice, witness }) {
      const prepared = readOnce(call, witness);
      if ('refusal' in prepared)
        return json(
          { type: 'error', error: { type: 'invalid_request_error', message: prepared.refusal } },
          400,
        );
      const { exchange, decision } = prepared;
      const chosen = choice && Object.entries(decision.instead ?? {}).find(([name]) => name === choice)?.[1];
      const turn = turnOf(chosen || decision, serial);
      const givesUp = choice === 'gives-up' || turn.text === GIVE_UP.say;
      const changed = chosen && choice !== 'checks-first' ? changedTexts(decision, chosen) : [];
      const ids = [
        ...turn.calls.map(({ id }) => id),
        `chatcmpl-${serial}`,
        `resp_${serial}`,
        `msg_${serial}`,
      ];
      reader.asked(turn.calls, witness);
      witness?.noteTurn({
        givesUp,
        improvised: [...ids, ...changed, ...(givesUp && turn.text ? [turn.text] : [])],
      });
      return exchange.reply(turn);
    },
  };
}

function callsOf(move: Move): ToolCall[] {
  return 'say' in move ? [] : 'together' in move ? move.together : [move];
}

function turnOf(move: Move, serial: number): ModelTurn {
  return {
    stamp: { id: String(serial), tokens: 1 },
    text: 'say' in move ? move.say : '',
    calls: callsOf(move).map(({ call, args }, at) => ({ id: `call_${serial}_${at}`, name: call, args })),
  };
}

/** The arguments that a reaction puts in place of the usual ones. */
function changedTexts(usual: Move, chosen: Move): string[] {
  const textsOf = (move: Move): string[] => callsOf(move).flatMap(({ args }) => textsIn(args));
  const kept = textsOf(usual);
  return textsOf(chosen).filter((text) => text && !kept.includes(text));
}
