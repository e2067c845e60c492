import { z } from 'zod';
import { Duration, Url } from '../../../config/fields.ts';
import { readSecret, Secret } from '../../../config/secrets.ts';
import { UNIT_MS } from '../../../time.ts';
import { call, type HttpAnswer, type HttpCall, PASSING_FAULTS, under } from '../../../plugin/http.ts';
import type { Declaration } from '../../../plugin/kinds.ts';
import { waitUntil } from '../../../plugin/retries.ts';

export const LangfuseSettings = z.strictObject({
  url: Url,
  publicKey: Secret,
  secretKey: Secret,
  /** How long after it was sent a trace may first show. */
  ingestionDelay: Duration.prefault('10m'),
  /** The plan's limit on the public API. Default: the smallest plan's on Langfuse Cloud, and none elsewhere. */
  requestsPerMinute: z.int().min(2).optional(),
});
export type LangfuseSettings = z.infer<typeof LangfuseSettings>;

const SMALLEST_PLAN_PER_MINUTE = 30;
/** Searches and the moving of a prompt's label draw on one allowance. This much of it goes to searches. */
const SEARCH_SHARE = 0.8;
/** Langfuse counts by the minute, on a clock of its own. */
const PERIOD_MS = UNIT_MS.m + 2 * UNIT_MS.s;

/** What this process knows of one server's rate limit. Connectors are made anew for each use, so it is kept here. */
const allowances = new Map<string, { statedLimit?: number; searchTimes: number[] }>();

export interface LangfuseApi {
  send(path: string, options?: HttpCall): Promise<HttpAnswer>;
  /** A read that waits its turn, so that a long purge leaves room for a rollback. */
  search(path: string, options?: HttpCall): Promise<HttpAnswer>;
}

export function langfuseApi(config: LangfuseSettings, { name, root }: Declaration): LangfuseApi {
  const allowance = allowances.get(config.url) ?? { searchTimes: [] };
  allowances.set(config.url, allowance);
  const assumedLimit = /(^|\.)langfuse\.com$/.test(new URL(config.url).hostname)
    ? SMALLEST_PLAN_PER_MINUTE
    : Infinity;

  const send: LangfuseApi['send'] = async (path, options) => {
    const keys = [config.publicKey, config.secretKey].map((key) => readSecret(key, root));
    return call(name, under(config.url, `/api/public${path}`), {
      headers: { authorization: `Basic ${Buffer.from(keys.join(':')).toString('base64')}` },
      // To set a label or to delete a trace twice is the same as once.
      retryOn: PASSING_FAULTS,
      patienceMs: PERIOD_MS,
      ...options,
    });
  };

  function noteLimit(headers: Headers): void {
    allowance.statedLimit = Number(headers.get('x-ratelimit-limit')) || allowance.statedLimit;
  }

  return {
    send,
    async search(path, options) {
      const limit = allowance.statedLimit ?? config.requestsPerMinute ?? assumedLimit;
      const times = allowance.searchTimes.filter((time) => time > Date.now() - PERIOD_MS);
      const oldest = times.at(-Math.max(1, Math.floor(limit * SEARCH_SHARE)));
      const turn = oldest === undefined ? Date.now() : oldest + PERIOD_MS;
      allowance.searchTimes = [...times, turn];
      await waitUntil(turn);
      return send(path, { ...options, onDeferral: noteLimit });
    },
  };
}
