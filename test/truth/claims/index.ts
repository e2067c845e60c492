import * as alarms from './alarms.ts';
import * as closing from './closing.ts';
import * as commands from './commands.ts';
import * as damage from './damage.ts';
import * as effects from './effects.ts';
import * as erasure from './erasure.ts';
import * as evidence from './evidence.ts';
import * as halts from './halts.ts';
import * as metric from './metric.ts';
import * as paging from './paging.ts';
import * as payouts from './payouts.ts';
import * as prevention from './prevention.ts';
import * as privacy from './privacy.ts';
import * as prompt from './prompt.ts';
import * as repeats from './repeats.ts';
import * as steps from './steps.ts';

/**
 * Each kind of claim has `always`, which must hold after every move, or `eventually`, which must come to hold
 * when the world is left alone, or both. They yield what Firebreak `says`, with a `but` if the world disagrees.
 * Halts come first: a pod that was cut off has only the rest of its lease in which to prove one false.
 */
export const CLAIMS = {
  halts,
  alarms,
  effects,
  repeats,
  prevention,
  payouts,
  metric,
  evidence,
  erasure,
  damage,
  prompt,
  commands,
  paging,
  privacy,
  steps,
  closing,
};
