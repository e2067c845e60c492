import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Context, Next } from 'hono';
import { z } from 'zod';
import { jsonOrText, scalarText, valueAt } from '../../data.ts';
import { EventBuilder } from '../../policy/event-builder.ts';
import { Name } from '../../names.ts';
import { MAX_RECORD_BYTES } from '../../traces/limits.ts';
import { Body } from '../../traces/otlp/body.ts';
import { json } from '../../traces/otlp/json.ts';
import type { ExportResponse } from '../../traces/otlp/protobuf.ts';
import { receive } from '../../traces/otlp/receive.ts';
import { checkSpeaksFor } from '../access.ts';
import type { Services } from '../context.ts';
import { ingest } from '../ingest.ts';
import { Encoded, MIB, route } from '../route.ts';

const PROTOBUF = 'application/x-protobuf';
const RETRY_AFTER_SECONDS = 2;

/** The codes of `google.rpc.Status`, by HTTP status. */
const RPC_CODES: Record<number, number> = { 400: 3, 401: 16, 403: 7, 413: 8, 415: 3, 503: 14 };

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
      const body = coding === 'gzip' ? await Body.ofGzip(sent, MAX_RECORD_BYTES) : Body.of(sent);
      return body
        ? storeSpans(services, c, body, agent)
        : refusal(413, 'Unzipped, the body is larger than the limit of 64 MiB. Send fewer spans at a time.');
    },
  }),
];

async function storeSpans(
  services: Services,
  c: Context,
  body: Body,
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
