import { z } from 'zod';
import { inBatches } from '../batches.ts';
import type { ConfigOf } from '../config/connectors.ts';
import { readSecret } from '../config/secrets.ts';
import { InputError } from '../errors.ts';
import { call, type HttpAnswer, type HttpCall, under } from './http.ts';
import type { DataStore, PromptStore, Selector, Declaration } from './kinds.ts';
import { EVERY_PART, termsFor } from './selector.ts';

/** Langfuse's limit on a page of observations, and on the ids in one deletion. */
const BATCH = 1000;

const Prompt = z.object({ version: z.int() });
const Listing = z.object({ data: z.array(z.object({ name: z.string(), versions: z.array(z.int()) })) });
const Observations = z.object({
  data: z.array(z.object({ traceId: z.string() })),
  meta: z.object({ cursor: z.string().nullish() }),
});

function apiOf(config: ConfigOf<'langfuse'>, { name, root }: Declaration) {
  return async (path: string, options: HttpCall = {}): Promise<HttpAnswer> => {
    const keys = [config.publicKey, config.secretKey].map((key) => readSecret(key, root));
    const headers = { authorization: `Basic ${Buffer.from(keys.join(':')).toString('base64')}` };
    return call(name, under(config.url, `/api/public${path}`), { ...options, headers });
  };
}

/** Langfuse's prompt labels. Its API has no compare-and-set, so the last label to be set wins. */
export function langfusePrompts(config: ConfigOf<'langfuse'>, declaration: Declaration): PromptStore {
  const api = apiOf(config, declaration);
  const part = encodeURIComponent;
  return {
    async live({ name, label }) {
      return String((await api(`/v2/prompts/${part(name)}?label=${part(label)}`)).as(Prompt).version);
    },
    async versions({ name }) {
      const { data } = (await api(`/v2/prompts?name=${part(name)}`)).as(Listing);
      const versions = data.find((prompt) => prompt.name === name)?.versions ?? [];
      return versions.toSorted((a, b) => a - b).map(String);
    },
    async makeLive({ name, label }, version) {
      await api(`/v2/prompts/${part(name)}/versions/${part(version)}`, {
        method: 'PATCH',
        body: { newLabels: [label] },
      });
    },
  };
}

/** Langfuse's traces, by user id or trace id. It deletes later and says yes to any id, so only `count` is proof. */
export function langfuseTraces(config: ConfigOf<'langfuse'>, declaration: Declaration): DataStore {
  const api = apiOf(config, declaration);

  async function matching(selector: Selector): Promise<string[]> {
    const filters = termsFor(declaration.name, EVERY_PART, selector).map(([part, value]) => ({
      [part === 'traces' ? 'traceId' : 'userId']: value,
    }));
    const inWindow = {
      fields: 'core',
      limit: String(BATCH),
      fromStartTime: new Date(selector.since).toISOString(),
      toStartTime: new Date(selector.until + 1).toISOString(),
    };
    const ids = new Set<string>();
    for (const filter of filters.length > 0 ? filters : [{}]) {
      let cursor: string | null | undefined;
      do {
        const { data, meta } = await page({ ...inWindow, ...filter, ...(cursor && { cursor }) });
        for (const { traceId } of data) ids.add(traceId);
        cursor = meta.cursor;
      } while (cursor);
    }
    return [...ids];
  }

  async function page(query: Record<string, string>): Promise<z.infer<typeof Observations>> {
    const answer = await api(`/v2/observations?${new URLSearchParams(query).toString()}`, { accept: [404] });
    if (answer.status !== 404) return answer.as(Observations);
    throw new InputError(
      `${declaration.name} does not serve /api/public/v2/observations, so no deletion could be read back. Turn that API on.`,
    );
  }

  return {
    selectsBy: EVERY_PART,
    count: async (selector) => (await matching(selector)).length,
    async remove(selector) {
      for (const traceIds of inBatches(await matching(selector), BATCH)) {
        await api('/traces', { method: 'DELETE', body: { traceIds } });
      }
    },
  };
}
