import { setImmediate as nextTurn } from 'node:timers/promises';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import type { Context, Next } from 'hono';
import { z } from 'zod';
import { errorCode, InputError, NoAnswerError } from '../../errors.ts';
import { jsonOrText, scalarText, valueAt } from '../../data.ts';
import { EventBuilder } from '../../policy/event-builder.ts';
import { Name } from '../../names.ts';
import { MAX_RECORD_BYTES } from '../../traces/limits.ts';
import { json } from '../../traces/otlp/json.ts';
import type { ExportResponse } from '../../traces/otlp/protobuf.ts';
import { receive } from '../../traces/otlp/receive.ts';
import { SLICE_BYTES } from '../../traces/otlp/slices.ts';
import { checkSpeaksFor } from '../access.ts';
import type { Services } from '../context.ts';
import { ingest } from '../ingest.ts';
import { Encoded, MIB, route } from '../route.ts';

const PROTOBUF = 'application/x-protobuf';
/** Unzipped. Only one request of more than this is held at a time. */
const LARGE_BYTES = 8 * MIB;
const RETRY_AFTER_SECONDS = 2;

/** The codes of `google.rpc.Status`, by HTTP status. */
const RPC_CODES: Record<number, number> = { 400: 3, 401: 16, 403: 7, 413: 8, 415: 3, 503: 14 };

let isHoldingLarge = false;

/** The OTLP/HTTP receiver. Spans are projected in memory, and only their events are stored. */
export const otlpRoutes = [
  route('POST /v1/traces', {
    summary: 'Receive OTLP spans, and store what the policy allows',
    right: 'events.add',
    query: { agent: Name.optional() },
    body: z.looseObject({}).describe("OTLP's ExportTraceServiceRequest. It may be gzipped."),
    readsOwnBody: true,
    maxBodyBytes: 16 * MIB,
    mediaTypes: ['application/json', PROTOBUF],
    around: errorsAsStatus,
    async handle({ services, caller, query, c }) {
      const agent = query.agent ?? (caller.role === 'agent' ? caller.name : undefined);
      checkSpeaksFor(caller, agent);
      const coding = c.req.header('content-encoding')?.toLowerCase() || 'identity';
      if (coding !== 'gzip' && coding !== 'identity')
        return refusal(415, 'The only compression that is read is gzip.');

      const sent = Buffer.from(await c.req.arrayBuffer());
      const small = coding === 'gzip' ? await unzipped(sent, LARGE_BYTES) : sent;
      if (small) return storeSpans(services, c, small, agent);
      if (isHoldingLarge) throw new NoAnswerError('Another large request is being stored. Try again.');
      isHoldingLarge = true;
      try {
        const large = await unzipped(sent, MAX_RECORD_BYTES);
        if (large) return await storeSpans(services, c, large, agent);
        return refusal(
          413,
          'Unzipped, the body is larger than the limit of 64 MiB. Send fewer spans at a time.',
        );
      } finally {
        isHoldingLarge = false;
      }
    },
  }),
];

async function storeSpans(
  services: Services,
  c: Context,
  body: Buffer,
  agent: string | undefined,
): Promise<Encoded<ExportResponse>> {
  const binary = await protobufFor(c);
  const builder = new EventBuilder(services.project.config, services.keyring, agent);
  const response = await receive(body, binary?.protobuf ?? json, builder, async (events) => {
    if (events.length > 0) await ingest(services, events, 'live');
    await nextTurn();
  });
  return new Encoded(() =>
    binary ? c.body(binary.encodeResponse(response), 200, { 'content-type': PROTOBUF }) : c.json(response),
  );
}

function refusal(status: 413 | 415, error: string): Encoded<ExportResponse> {
  return new Encoded((c) => c.json({ error }, status));
}

/** OTLP wants every error as a `Status` in the request's encoding, and its clients retry a 503 but never a 500. */
async function errorsAsStatus(c: Context, next: Next): Promise<void> {
  await next();
  if (c.res.ok) return;
  const status = c.res.status >= 500 ? 503 : c.res.status;
  const message = scalarText(valueAt(jsonOrText(await c.res.text()), 'error')) ?? 'The request was refused.';
  const rpc = { code: RPC_CODES[status] ?? 2, message };
  const binary = await protobufFor(c);
  c.res.headers.delete('content-length');
  c.res = new Response(binary ? binary.encodeStatus(rpc) : JSON.stringify({ ...rpc, error: message }), {
    status,
  });
  c.res.headers.set('content-type', binary ? PROTOBUF : 'application/json');
  if (status === 503) c.res.headers.set('retry-after', String(RETRY_AFTER_SECONDS));
}

async function protobufFor(c: Context): Promise<typeof import('../../traces/otlp/protobuf.ts') | undefined> {
  const isProtobuf = c.req.header('content-type')?.toLowerCase().startsWith(PROTOBUF);
  return isProtobuf ? import('../../traces/otlp/protobuf.ts') : undefined;
}

/** Nothing if it is larger than `limit`. */
async function unzipped(body: Buffer, limit: number): Promise<Buffer | undefined> {
  // A large body goes into one chunk, since joining many would hold it twice.
  const chunkSize = limit > LARGE_BYTES ? limit + 1 : SLICE_BYTES;
  try {
    return await promisify(gunzip)(body, { maxOutputLength: limit, chunkSize });
  } catch (error) {
    if (errorCode(error) === 'ERR_BUFFER_TOO_LARGE') return undefined;
    throw new InputError('The body is not the gzip data that Content-Encoding says it is.');
  }
}
