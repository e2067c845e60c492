import { z } from 'zod';
import { Duration } from '../src/config/fields.ts';
import { canonical } from '../src/digest.ts';
import { UNIT_MS } from '../src/time.ts';
import { bodyOf } from './body.ts';
import { pathAndQueryOf, type StubRequest } from './request.ts';
import { type Idempotency, json, type Reply } from './stub.ts';

export interface Handled {
  reply: Reply;
  handling: 'read' | 'committed' | 'deduplicated' | 'rejected';
}

/** What a key was sent with. */
interface Use {
  route: string;
  request: StubRequest;
}

const Style = z.enum(['none', 'ietf', 'stripe']);

export const IdempotencyEntry = z.union(
  [
    z.string().pipe(Style),
    z.strictObject({
      style: Style.default('ietf'),
      key: z
        .string()
        .regex(
          /^(headers|body|args|query|params)\../,
          'must name a field, such as headers.x-request-id or body.key',
        )
        .optional(),
      keptFor: z
        .unknown()
        .refine((text) => Duration.safeParse(text).success, 'must be a duration such as 10m or 24h')
        .pipe(z.string())
        .optional(),
    }),
  ],
  'must be one of none, ietf, stripe, or a map with `style`, `key` and `keptFor`',
);

/** A service authenticates and limits a caller before it looks at the key, so these answers are never stored. */
const BEFORE_EXECUTION = new Set([401, 403, 429]);

/** What one service remembers of the idempotency keys that it has seen. */
export class IdempotencyKeys {
  readonly #isStripe: boolean;
  readonly #keptForMs: number;
  readonly #now: () => number;
  readonly #seen = new Map<string, { use: Use; since: number; reply?: Reply }>();

  constructor({ style, keptFor }: Idempotency, now: () => number) {
    this.#isStripe = style === 'stripe';
    this.#keptForMs = keptFor ? Duration.parse(keptFor) : this.#isStripe ? UNIT_MS.d : Infinity;
    this.#now = now;
  }

  /** Takes a new key for a request. For a key that is taken, it gives the answer instead. */
  claim(key: string, use: Use): Handled | undefined {
    const earlier = this.#seen.get(key);
    if (earlier && !earlier.reply)
      return refusal(409, 'A request with this Idempotency-Key is still in progress.');
    if (!earlier?.reply || this.#now() - earlier.since > this.#keptForMs) {
      this.#seen.set(key, { use, since: this.#now() });
      return undefined;
    }
    if (!isSame(earlier.use, use)) {
      return refusal(this.#isStripe ? 400 : 422, 'This Idempotency-Key was used for another request.');
    }
    return { reply: earlier.reply, handling: earlier.reply.status < 400 ? 'deduplicated' : 'rejected' };
  }

  /** Stores a claimed key's reply, an error too. */
  finish(key: string, reply: Reply): void {
    const claimed = this.#seen.get(key);
    if (BEFORE_EXECUTION.has(reply.status)) this.#seen.delete(key);
    else if (claimed) claimed.reply = reply;
  }
}

/** A retry nearly always has the same text, and then nothing need be read. */
function isSame({ route, request: first }: Use, { route: otherRoute, request: second }: Use): boolean {
  if (route !== otherRoute) return false;
  const isPlain = !first.bytes && !second.bytes;
  const isAlike =
    first.target === second.target &&
    first.text === second.text &&
    first.headers['content-type'] === second.headers['content-type'];
  return (isPlain && isAlike) || meaningOf(first) === meaningOf(second);
}

function meaningOf(request: StubRequest): string {
  return canonical([pathAndQueryOf(request), bodyOf(request)]);
}

function refusal(status: number, message: string): Handled {
  return { reply: json({ error: { type: 'idempotency_error', message } }, status), handling: 'rejected' };
}
