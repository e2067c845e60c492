import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { type Context, Hono } from 'hono';
import { parseOrThrow } from '../../config/problems.ts';
import { errorCode, InputError } from '../../errors.ts';
import type { TraceEvent } from '../../policy/event.ts';
import { EventBuilder } from '../../policy/event-builder.ts';
import { NotJson, parseJson } from '../../policy/json.ts';
import { Name } from '../../policy/names.ts';
import { toEvent } from '../../traces/formats/format.ts';
import { readRequest } from '../../traces/formats/otlp.ts';
import { MAX_RECORD_BYTES } from '../../traces/limits.ts';
import type { ExportResponse } from '../../traces/otlp/protobuf.ts';
import { checkSpeaksFor, permit } from '../access.ts';
import type { Env, Services } from '../context.ts';
import { ingest } from '../ingest.ts';

const PROTOBUF = 'application/x-protobuf';

/** The OTLP/HTTP receiver. Spans are projected in memory, and only their events are stored. */
export function otlpRoutes(services: Services): Hono<Env> {
  const { project, store, keyring } = services;
  return new Hono<Env>().post('/v1/traces', permit(store, 'events.add'), async (c) => {
    const { caller } = c.var;
    const agent =
      parseOrThrow(Name.optional(), c.req.query('agent'), 'agent') ??
      (caller.role === 'agent' ? caller.name : undefined);
    checkSpeaksFor(caller, agent);

    const bytes = await unzippedBody(c);
    if (!bytes) return c.json({ error: 'Unzipped, the body is larger than the limit of 64 MiB.' }, 413);
    const isProtobuf = c.req.header('content-type')?.toLowerCase().startsWith(PROTOBUF);
    const protobuf = isProtobuf ? await import('../../traces/otlp/protobuf.ts') : undefined;
    const request = protobuf ? protobuf.decodeRequest(bytes) : parseJson(new TextDecoder().decode(bytes));
    if (request instanceof NotJson)
      throw new InputError(`The body is ${request.cause}. Send OTLP as application/json or ${PROTOBUF}.`);

    const builder = new EventBuilder(project.config, keyring, agent);
    const events: TraceEvent[] = [];
    const rejected: InputError[] = [];
    for (const found of readRequest(request)) {
      const event = toEvent(found, builder);
      if (event instanceof InputError) rejected.push(event);
      else events.push(event);
    }
    if (rejected[0] && events.length === 0)
      throw new InputError(`No span was stored: ${rejected[0].message}.`);
    await ingest(services, events, 'live');

    const response: ExportResponse = rejected[0]
      ? { partialSuccess: { rejectedSpans: rejected.length, errorMessage: rejected[0].message } }
      : {};
    return protobuf
      ? c.body(protobuf.encodeResponse(response), 200, { 'content-type': PROTOBUF })
      : c.json(response);
  });
}

/** Nothing if it is too large. */
async function unzippedBody(c: Context): Promise<Uint8Array | undefined> {
  const body = new Uint8Array(await c.req.arrayBuffer());
  if (c.req.header('content-encoding')?.toLowerCase() !== 'gzip') return body;
  try {
    return await promisify(gunzip)(body, { maxOutputLength: MAX_RECORD_BYTES });
  } catch (error) {
    if (errorCode(error) === 'ERR_BUFFER_TOO_LARGE') return undefined;
    throw new InputError('The body is not the gzip data that Content-Encoding says it is.');
  }
}
