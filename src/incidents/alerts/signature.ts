import { createHmac, timingSafeEqual } from 'node:crypto';

/** Whether `claimed` is the hex HMAC-SHA256 of `signed`. */
export function isHmacOf(claimed: string, secret: string, signed: Buffer): boolean {
  const expected = createHmac('sha256', secret).update(signed).digest();
  const given = Buffer.from(claimed.trim(), 'hex');
  return given.length === expected.length && timingSafeEqual(given, expected);
}
