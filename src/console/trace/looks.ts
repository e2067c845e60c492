import type { Repeat } from '../../effects/repeats.ts';
import type { Waterfall } from '../../server/console/waterfall.ts';
import { bad, type Look, quiet, warn } from '../parts/status.tsx';

export const REPEAT_LOOKS: Record<Repeat, Look> = {
  certain: bad('Repeat', 'repeat'),
  possible: warn('May repeat', 'repeat'),
  deduplicated: quiet('Deduplicated', 'check'),
};

export const OUTCOME_LOOKS: Record<Waterfall['outcome'], Look> = {
  // Not green: a run that ends well may still have done harm.
  ok: quiet('OK', 'check'),
  timeout: bad('Timeout', 'clock'),
  denied: bad('Denied', 'minus'),
  failed: bad('Failed'),
  unfinished: warn('Unfinished', 'question'),
};
