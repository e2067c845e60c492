import type { ServerResponse } from 'node:http';
import type { RefusedError } from '../guard/errors.ts';
import type { Exchange } from './exchange.ts';

/** What the gateway answers in place of an upstream. The message is its own, and quotes nothing of the call. */
export class GatewayError extends Error {
  override readonly name = 'GatewayError';
  readonly status: number;
  readonly code: string;
  /** For a repeat: whether the earlier write is known to be done. */
  readonly earlier: RefusedError['earlier'];

  constructor(status: number, code: string, message: string, earlier?: RefusedError['earlier']) {
    super(message);
    this.status = status;
    this.code = code;
    this.earlier = earlier;
  }
}

/** A model reads this, and would otherwise look for another way. Only a missing lease is worth a retry. */
export function refusalOf({ refusal, message, earlier }: RefusedError): GatewayError {
  return refusal === 'no-lease'
    ? new GatewayError(503, refusal, `${message} Nothing was sent. Try again later.`)
    : new GatewayError(
        403,
        refusal,
        `${message} Nothing was sent. Do not try again, and do not use another tool for the same purpose. Tell the user.`,
        earlier,
      );
}

/** Once an answer has begun, only a broken connection can say that it is not whole. */
export function answerError(
  response: ServerResponse,
  { status, code, message, earlier }: GatewayError,
): void {
  if (response.headersSent) response.destroy();
  else answerJson(response, status, { error: { code, message, earlier } });
}

/** The same for a call that was let through, whose end the agent is to hear of after the guard. */
export function answerFailure({ outlet, response }: Exchange, error: GatewayError): void {
  outlet.pass(() => answerError(response, error));
}

export function answerJson(response: ServerResponse, status: number, data: unknown): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(data));
}
