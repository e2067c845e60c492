import { onTestFinished, vi } from 'vitest';

/** Has `answer` stand in for `fetch` until the test ends, and fakes the clock. */
export function fakeNetwork(answer: (request: Request) => Response | Promise<Response>) {
  vi.stubGlobal('fetch', async (request: Request) => answer(request));
  vi.useFakeTimers({ toFake: ['Date', 'setTimeout', 'clearTimeout', 'setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers().unstubAllGlobals());
}

/** Moves the fake clock on, a tenth of a second at a time, until the work has ended. */
export async function inFakeTime<T>(work: Promise<T>): Promise<T> {
  const ended = work.then(
    () => true,
    () => true,
  );
  while (!(await Promise.race([ended, vi.advanceTimersByTimeAsync(100).then(() => false)])));
  return work;
}
