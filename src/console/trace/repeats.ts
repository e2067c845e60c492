import type { Repeat } from '../../effects/repeats.ts';
import { bad, type Look, quiet, warn } from '../parts/status.tsx';

export const REPEAT_LOOKS: Record<Repeat, Look> = {
  certain: bad('Repeat', 'repeat'),
  possible: warn('May repeat', 'repeat'),
  deduplicated: quiet('Deduplicated', 'check'),
};
