// Every call into a plug-in's code goes through here.
import type { z } from 'zod';
import { parse } from '../config/problems.ts';
import { NoAnswerError } from '../errors.ts';
import { formatDuration } from '../wording.ts';
import { asPlugin } from './background.ts';
import { explained } from './failures.ts';

export function callNow<T>(where: string, result: z.ZodType<T>, work: () => unknown): T {
  try {
    return checked(where, result, asPlugin(where, work));
  } catch (error) {
    throw explained(error, where);
  }
}

/** Gives up after `timeoutMs`, and fires the signal. A result of the wrong shape is no answer, and never a green. */
export async function callWithin<T>(
  where: string,
  timeoutMs: number,
  result: z.ZodType<T>,
  work: (signal: AbortSignal) => unknown,
): Promise<T> {
  const late = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const deadline = new Promise<never>((_resolve, reject) => {
    timer = setTimeout(() => {
      reject(new NoAnswerError(`A plug-in gave no answer within ${formatDuration(timeoutMs)} in ${where}.`));
      asPlugin(where, () => late.abort());
    }, timeoutMs);
  });
  try {
    return checked(
      where,
      result,
      await Promise.race([deadline, asPlugin(where, async () => work(late.signal))]),
    );
  } catch (error) {
    throw explained(error, where);
  } finally {
    clearTimeout(timer);
  }
}

function checked<T>(where: string, result: z.ZodType<T>, value: unknown): T {
  const parsed = parse(result, value, ['result']);
  if (parsed.ok) return parsed.value;
  throw new NoAnswerError(`A plug-in gave a wrong result in ${where}: ${parsed.problems[0]?.message}`);
}
