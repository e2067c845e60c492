import { setImmediate as nextTurn } from 'node:timers/promises';
import protobufjs from 'protobufjs';
import { InputError } from '../../errors.ts';
import { LISTS } from '../formats/otlp.ts';
import type { Body } from './body.ts';
import {
  checkHeadSize,
  type Encoding,
  type Level,
  type ItemRange,
  SLICE_BYTES,
  type Split,
} from './slices.ts';

// The fields of OTLP's trace messages that Firebreak reads, by their numbers on the wire. The rest is skipped.
const { root } = protobufjs.parse(`
  syntax = "proto3";
  message Request { repeated ResourceSpans resource_spans = 1; }
  message ResourceSpans { Attributed resource = 1; repeated ScopeSpans scope_spans = 2; }
  message Attributed { repeated Pair attributes = 1; }
  message ScopeSpans { Scope scope = 1; repeated Span spans = 2; }
  message Scope { string name = 1; }
  message Span {
    bytes trace_id = 1; bytes span_id = 2; bytes parent_span_id = 4; string name = 5; int32 kind = 6;
    fixed64 start_time_unix_nano = 7; fixed64 end_time_unix_nano = 8;
    repeated Pair attributes = 9; repeated Event events = 11; Status status = 15;
  }
  message Event { repeated Pair attributes = 3; }
  message Status { string message = 2; int32 code = 3; }
  message Pair { string key = 1; Value value = 2; }
  message Value {
    oneof kind {
      string string_value = 1; bool bool_value = 2; int64 int_value = 3; double double_value = 4;
      Values array_value = 5; Pairs kvlist_value = 6;
    }
  }
  message Values { repeated Value values = 1; }
  message Pairs { repeated Pair values = 1; }

  message Response { PartialSuccess partial_success = 1; }
  message PartialSuccess { int64 rejected_spans = 1; string error_message = 2; }
  message RpcStatus { int32 code = 1; string message = 2; }
`);
const MESSAGES = [
  root.lookupType('Request'),
  root.lookupType('ResourceSpans'),
  root.lookupType('ScopeSpans'),
] as const;
const Response = root.lookupType('Response');
const RpcStatus = root.lookupType('RpcStatus');
const LENGTH_DELIMITED = 2;
/** A tag, and then a length or a number. */
const MAX_FIELD_START_BYTES = 20;

/** Binary OTLP, which is parsed to the form that its JSON has. */
export const protobuf: Encoding = {
  parse: (request) => ({ resourceSpans: [], ...decode(request, 0) }),
  split,
};

function decode(bytes: Uint8Array, level: Level): Record<string, unknown> {
  try {
    return MESSAGES[level].toObject(MESSAGES[level].decode(bytes), { longs: String, bytes: String });
  } catch {
    throw unreadable();
  }
}

function unreadable(): InputError {
  return new InputError('not an OTLP protobuf message, or one that is cut short or nested too deeply');
}

/** Any run of a message's fields is a message too, so it can be cut between any two. */
async function split(message: Body, level: Level): Promise<Split> {
  const [listName] = LISTS[level];
  const listField = level === 0 ? 1 : 2;
  const runs: ItemRange[] = [];
  let head = message.part(0, 0);
  let runStart = 0;
  const cut = (end: number, large?: Body): void => {
    const run = message.part(runStart, end);
    runs.push({ large, parse: () => decode(run.read(), level)[listName] });
    runStart = end;
  };
  for (const { field, start, contentStart, end } of fieldsOf(message)) {
    if (field !== listField) checkHeadSize(end - start);
    if (field === 1 && level > 0) head = message.part(start, end);
    if (field === listField && end - contentStart > SLICE_BYTES) {
      cut(start);
      cut(end, message.part(contentStart, end));
    } else if (end - runStart > SLICE_BYTES) {
      cut(end);
      await nextTurn();
    }
  }
  cut(message.length);
  return { head: decode(head.read(), level), listName, runs };
}

type Field = Record<'field' | 'start' | 'contentStart' | 'end', number>;

function* fieldsOf(message: Body): Generator<Field> {
  for (let start = 0; start < message.length;) {
    const field = fieldAt(message, start);
    if (field.end > message.length) throw unreadable();
    yield field;
    start = field.end;
  }
}

function fieldAt(message: Body, start: number): Field {
  const reader = protobufjs.Reader.create(message.read(start, start + MAX_FIELD_START_BYTES));
  try {
    const tag = reader.uint32();
    const isDelimited = (tag & 7) === LENGTH_DELIMITED;
    const length = isDelimited ? reader.uint32() : 0;
    if (!isDelimited) reader.skipType(tag & 7);
    return { field: tag >>> 3, start, contentStart: start + reader.pos, end: start + reader.pos + length };
  } catch {
    throw unreadable();
  }
}

export interface ExportResponse {
  partialSuccess?: { rejectedSpans: number; errorMessage: string };
}

export function encodeResponse(response: ExportResponse): Uint8Array<ArrayBuffer> {
  return new Uint8Array(Response.encode(Response.fromObject(response)).finish());
}

export function encodeStatus(status: { code: number; message: string }): Uint8Array<ArrayBuffer> {
  return new Uint8Array(RpcStatus.encode(status).finish());
}
