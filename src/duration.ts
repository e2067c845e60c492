import { z } from 'zod';
import { UNIT_MS } from './time.ts';

const DURATION_HINT = 'must be a duration such as 500ms, 30s, 5m, 2h or 30d';

/** `30s` as milliseconds. A bare number is refused, since its unit would be a guess. */
export const Duration = z.string(DURATION_HINT).transform((text, context) => {
  const [, amount, unit] = /^(\d{1,9}(?:\.\d+)?) ?([a-z]+)$/.exec(text.trim().toLowerCase()) ?? [];
  const unitMs = Object.entries(UNIT_MS).find(([name]) => name === unit)?.[1];
  if (unitMs !== undefined) return Math.round(Number(amount) * unitMs);
  context.addIssue({ code: 'custom', message: DURATION_HINT });
  return z.NEVER;
});
