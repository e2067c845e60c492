// Finds the conversation in a record: a saved chat, or one request of a log with or without its answer.
import { isDeepStrictEqual } from 'node:util';
import { InputError } from '../../../errors.ts';
import { type Fields, idOf } from '../../../models/entries.ts';
import { isRecord, jsonOrText, recordsIn, scalarText, valueAt } from '../../../data.ts';
import { isMessage, messagesOfAnswer } from '../../../models/messages.ts';
import { readTime } from '../../times.ts';

export interface ConversationRecord {
  /** Those of the answer included. */
  messages: unknown[];
  /** The record's other fields. */
  labels: Fields;
  model: string | undefined;
  workId: string | undefined;
  /** Microseconds since 1970. */
  time: number | undefined;
  /** It is what a model was sent, so the next record may hold it all again. */
  isRequest: boolean;
  /** With OpenAI's Responses, a request may name the answer or the stored conversation that it follows, in place of the history. */
  previousAnswerId: string | undefined;
  answerId: string | undefined;
  /** It has a place for an answer beside the request. */
  isExchange: boolean;
  /** The answer is in no known form, and speaks of a call. */
  hasUnreadAnswer: boolean;
}

const LISTS = [
  'messages',
  'conversations',
  'conversation',
  'contents',
  'history',
  'chat_history',
  'input',
  'items',
  'events',
  'traj',
  'trajectory',
];
/** Where proxies, batch files, Bedrock's invocation logs and LangGraph's threads keep the list's owner. */
const REQUESTS = ['request.body', 'request', 'request_body', 'body', 'input.inputBodyJson', 'values'];
const ANSWERS = ['response.body', 'response', 'response_body', 'output.outputBodyJson'];
/** Where tracing tools and data sets keep the answer itself: a message, or a list of messages or of choices. */
const REPLIES = ['output', 'outputs', 'completion'];
const ANSWER_KEYS = ['response', 'response_body', 'choices', 'candidates', ...REPLIES];
const SPEAKS_OF_A_CALL = /tool_?(call|use)|function_?call/i;

export function isConversation(record: unknown): boolean {
  if (Array.isArray(record)) return record.some(isMessage);
  if (!isRecord(record)) return false;
  return 'messages' in record || requestOf(record) !== undefined || answerOf(record) !== undefined;
}

export function conversationOf(record: unknown): ConversationRecord | InputError {
  const labels = isRecord(record) ? record : { messages: record };
  const request = requestOf(labels);
  const mayHaveAnswer = ANSWER_KEYS.some((key) => key in labels);
  const answer = mayHaveAnswer ? (answerOf(labels) ?? (request && replyOf(labels, request))) : undefined;
  if (!request && ('messages' in labels || !answer))
    return new InputError('messages: missing or not allowed');

  const written = labels.timestamp ?? labels.created_at ?? labels.createdAt ?? labels.created ?? '';
  const time = written === '' ? undefined : readTime(written);
  if (time === undefined && written !== '')
    return new InputError('timestamp: not a time that can be read without a guess. Write it as ISO 8601');

  const { body = {}, messages = [] } = request ?? {};
  const model = idOf(body.model ?? body.modelId ?? labels.model ?? labels.modelId ?? answer?.body.model);
  const stored = 'input' in body ? idOf(valueAt(body, 'conversation.id') ?? body.conversation) : undefined;
  const isExchange = body !== labels || answer !== undefined || 'response' in labels;
  const isAsked = model !== undefined || 'contents' in body || 'input' in body;
  return {
    messages: answer?.messages.length ? [...messages, ...answer.messages] : messages,
    labels,
    model,
    workId: scalarText(labels.work_id),
    time,
    isRequest: isAsked || isExchange,
    previousAnswerId: stored ?? idOf(body.previous_response_id ?? answer?.body.previous_response_id),
    answerId: stored ?? idOf(answer?.body.id),
    isExchange,
    hasUnreadAnswer:
      mayHaveAnswer && !answer && [...ANSWERS, ...REPLIES].some((path) => mayHoldCall(valueAt(labels, path))),
  };
}

interface Body {
  body: Fields;
  messages: unknown[];
}

function requestOf(record: Fields): Body | undefined {
  if (Array.isArray(record.messages)) return { body: record, messages: record.messages };
  for (const body of recordsIn([record, ...REQUESTS.map((path) => jsonOrText(valueAt(record, path)))])) {
    for (const key of LISTS) {
      const messages = jsonOrText(body[key]);
      if (Array.isArray(messages) && messages.some(isMessage)) return { body, messages };
    }
  }
  return undefined;
}

function answerOf(record: Fields): Body | undefined {
  // An Anthropic answer is a message as it stands, so a record that is one is a line of a longer conversation.
  const own = 'role' in record ? [] : [record];
  for (const body of recordsIn([...ANSWERS.map((path) => jsonOrText(valueAt(record, path))), ...own])) {
    const messages = messagesOfAnswer(body) ?? (body !== record && isMessage(body) ? [body] : undefined);
    if (messages && (body !== record || messages.some(isMessage))) return { body, messages };
  }
  return undefined;
}

function replyOf(record: Fields, request: Body): Body | undefined {
  for (const key of REPLIES) {
    const reply = jsonOrText(record[key]);
    const written =
      (isRecord(reply) && (messagesOfAnswer(reply) ?? reply.messages)) ||
      messagesOfAnswer({ choices: reply }) ||
      reply;
    const messages = [written].flat();
    if (!messages.some(isMessage)) continue;
    // A graph's output starts with its input, and a saved chat may end with its answer.
    const isEcho = isDeepStrictEqual(messages, request.messages.slice(-messages.length));
    const isWhole = isDeepStrictEqual(messages.slice(0, request.messages.length), request.messages);
    return { body: {}, messages: isEcho ? [] : messages.slice(isWhole ? request.messages.length : 0) };
  }
  return undefined;
}

function mayHoldCall(answer: unknown): boolean {
  return answer !== undefined && !valueAt(answer, 'error') && SPEAKS_OF_A_CALL.test(JSON.stringify(answer));
}
