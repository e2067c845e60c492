import { createParser } from 'eventsource-parser';
import { responseTo, wireAt } from '../../models/api.ts';
import { jsonOrText, valueAt } from '../../data.ts';
import { RecordedError, RefusedError } from '../errors.ts';
import { StatusError } from '../server.ts';
import { type Ask, eitherSignal } from './adapter.ts';

export type Fetch = (input: string | URL | Request, init?: RequestInit) => Promise<Response>;

const JSON_HEADERS = { 'content-type': 'application/json' };

/** A `fetch` for a model's client. The client gets the provider's own bytes, and each request is one model call. */
export function modelFetch(ask: Ask, send: Fetch): Fetch {
  return async (input, init) => {
    const request = input instanceof Request ? input : undefined;
    const url = input instanceof Request ? input.url : String(input);
    const body = jsonOrText(init?.body);
    let response: Response | undefined;
    let bytes: Blob | undefined;

    async function call({ signal }: { signal: AbortSignal }): Promise<unknown> {
      response = await send(input, {
        ...init,
        signal: eitherSignal(signal, init?.signal ?? request?.signal),
      });
      if (!response.ok) throw new StatusError(response.status);
      const type = response.headers.get('content-type') ?? '';
      if (type.includes('event-stream')) return response.body;
      if (!type.includes('json') || !response.body) return undefined;
      bytes = await response.blob();
      return jsonOrText(await bytes.text());
    }

    try {
      const answer = await ask(valueAt(body, 'model'), call, {
        retry: Number(new Headers(init?.headers).get('x-stainless-retry-count')) || 0,
        wire: wireAt(url),
        build: (wire, decision) => responseTo(body, wire, decision),
        chunksIn: eventReader(),
      });
      if (answer instanceof Response) return answer;
      const read = answer instanceof ReadableStream ? answer : bytes;
      return read || !response ? new Response(read, response) : response;
    } catch (error) {
      if (error instanceof StatusError && response) return response;
      if (error instanceof RefusedError || error instanceof RecordedError) return failingWith(error);
      throw error;
    }
  };
}

/** Takes the bytes of server-sent events, piece by piece, and gives the data of those that are complete. */
function eventReader(): (piece: unknown) => unknown[] {
  const chunks: unknown[] = [];
  const decoder = new TextDecoder();
  const parser = createParser({ onEvent: ({ data }) => chunks.push(jsonOrText(data)) });
  return (piece) => {
    if (piece instanceof Uint8Array) parser.feed(decoder.decode(piece, { stream: true }));
    return chunks.splice(0);
  };
}

/** A client takes what `fetch` throws for a broken connection, and tries again. What a body throws reaches the agent. */
function failingWith(error: Error): Response {
  return new Response(new ReadableStream({ pull: (body) => body.error(error) }), { headers: JSON_HEADERS });
}
