import protobuf from 'protobufjs';
import { InputError } from '../../errors.ts';

// The fields of OTLP's trace messages that Firebreak reads, by their numbers on the wire. The rest is skipped.
const { root } = protobuf.parse(`
  syntax = "proto3";
  message Request { repeated ResourceSpans resource_spans = 1; }
  message ResourceSpans { Attributed resource = 1; repeated ScopeSpans scope_spans = 2; }
  message Attributed { repeated Pair attributes = 1; }
  message ScopeSpans { repeated Span spans = 2; }
  message Span {
    bytes trace_id = 1; bytes span_id = 2; bytes parent_span_id = 4; string name = 5;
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
`);
const Request = root.lookupType('Request');
const Response = root.lookupType('Response');

/** A binary export request, in the form that its JSON has. */
export function decodeRequest(bytes: Uint8Array): unknown {
  try {
    return {
      resourceSpans: [],
      ...Request.toObject(Request.decode(bytes), { longs: String, bytes: String }),
    };
  } catch {
    throw new InputError('not an OTLP protobuf message, or one that is cut short or nested too deeply');
  }
}

export interface ExportResponse {
  partialSuccess?: { rejectedSpans: number; errorMessage: string };
}

export function encodeResponse(response: ExportResponse): Uint8Array<ArrayBuffer> {
  return new Uint8Array(Response.encode(Response.fromObject(response)).finish());
}
