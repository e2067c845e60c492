import { createServer, type RequestListener, type Server } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import type { Hono } from 'hono';
import type { Env } from './context.ts';

/** @param ownsThread The adapter may replace the thread's `Response` with its own, which is sent with no stream. */
export function listenerOf(app: Hono<Env>, { ownsThread = false } = {}): RequestListener {
  const onRequest = getRequestListener((request) => app.fetch(copyable(request)), {
    overrideGlobalObjects: ownsThread,
  });
  return (request, response) => void onRequest(request, response);
}

/** A server for the lane to call. It has no time limits, since they would run out while its own thread is busy. */
export function patientServer(listener: RequestListener): Server {
  return createServer({ keepAliveTimeout: 0, headersTimeout: 0, requestTimeout: 0 }, listener);
}

export function closeAtOnce(server: Server): Promise<unknown> {
  return new Promise((closed) => server.close(closed).closeAllConnections());
}

/** Hono's body limit copies a request of unknown length, and the Node adapter's stand-in cannot be copied. */
function copyable(request: Request): Request {
  if (request.method === 'GET' || request.headers.has('content-length')) return request;
  const { url, method, headers, body, signal } = request;
  return new Request(url, { method, headers, body, signal, duplex: 'half' });
}
