import { http, type HttpHandler } from 'msw';
import type { Ledger } from './ledger.ts';
import { Service } from './service.ts';
import { fromRequest, type Stub, toResponse } from './stub.ts';

/** A stub as an MSW handler for everything under `origin`, for use in your own `setupServer`. */
export function toHandler(origin: string, stub: Stub, ledger: Ledger = []): HttpHandler {
  const service = new Service(new URL(origin).hostname, stub, ledger);
  return http.all(`${origin}/*`, async ({ request }) => {
    const matched = service.match(await fromRequest(request.clone()));
    return matched && toResponse(matched.handle().reply);
  });
}
