import { join } from 'node:path';
import type { Launch, PodProcess, Sandbox } from '../sandbox/sandbox.ts';
import { type ClockLibrary, clockLibrary } from './library.ts';
import type { Clock, Pace, Timing } from './pace.ts';
import { ShortenedClock, type Shortening } from './shortened-clock.ts';
import { WarmStarts } from './warm-starts.ts';

/** How one run keeps time, and starts its processes. */
export interface RunClock extends Clock {
  start(sandbox: Sandbox, launch: Launch): PodProcess;
}

/** Makes the clocks of one scenario's runs. */
export interface Timekeeper {
  clock(pace?: Pace): RunClock;
  timing(): Timing;
}

const WHY_NOTICED =
  'Time was real once the agent, after a wait, read /proc/uptime or started a program that keeps its own time.';

const REAL_CLOCK: Clock = {
  env: () => ({}),
  watch: () => () => {},
  now: () => Date.now(),
  after(ms, act) {
    const timer = setTimeout(act, ms);
    return () => clearTimeout(timer);
  },
  during: (work) => work,
  close() {},
};

/**
 * @param folder Exists, and every pod can write to it under the same path.
 * @param whyReal Why the pods can see a clock that is not Firebreak's to move, if they can.
 */
export function timekeeper(folder: string, whyReal?: string): Timekeeper {
  const shortening: Shortening = { hasSkipped: false };
  const warm = new WarmStarts(folder);
  let library: ClockLibrary | undefined;
  let runs = 0;

  function fastClock(): Clock {
    library ??= whyReal === undefined ? clockLibrary() : { why: whyReal };
    if (library.file === undefined) return { ...REAL_CLOCK };
    return new ShortenedClock(library.file, join(folder, `clock-${++runs}`), shortening);
  }

  return {
    clock: (pace) =>
      pace === 'fast'
        ? Object.assign(fastClock(), { start: warm.forRun() })
        : { ...REAL_CLOCK, start: (sandbox, launch) => sandbox.start(launch) },
    timing: () => ({
      time: shortening.hasSkipped ? 'shortened' : 'real',
      start: warm.isUsed ? 'warm' : 'cold',
      why: shortening.wasNoticed ? WHY_NOTICED : (library?.why ?? shortening.why),
      wasNoticed: shortening.wasNoticed,
    }),
  };
}
