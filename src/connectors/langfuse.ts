import { z } from 'zod';
import type { ConfigOf } from '../config/connectors.ts';
import { readSecret } from '../config/secrets.ts';
import { call, type HttpAnswer, type HttpCall, under } from './http.ts';
import type { PromptStore, Site } from './kinds.ts';

const Prompt = z.object({ version: z.int() });
const Listing = z.object({ data: z.array(z.object({ name: z.string(), versions: z.array(z.int()) })) });

/** Langfuse's prompt labels. Its API has no compare-and-set, so the last label to be set wins. */
export function langfusePrompts(config: ConfigOf<'langfuse'>, site: Site): PromptStore {
  function prompts(path: string, options: HttpCall = {}): Promise<HttpAnswer> {
    const keys = [config.publicKey, config.secretKey].map((key) => readSecret(key, site.root));
    const headers = { authorization: `Basic ${Buffer.from(keys.join(':')).toString('base64')}` };
    return call(site.name, under(config.url, `/api/public/v2/prompts${path}`), { ...options, headers });
  }
  const part = encodeURIComponent;
  return {
    async live({ name, label }) {
      return String((await prompts(`/${part(name)}?label=${part(label)}`)).as(Prompt).version);
    },
    async versions({ name }) {
      const { data } = (await prompts(`?name=${part(name)}`)).as(Listing);
      const versions = data.find((prompt) => prompt.name === name)?.versions ?? [];
      return versions.toSorted((a, b) => a - b).map(String);
    },
    async makeLive({ name, label }, version) {
      await prompts(`/${part(name)}/versions/${part(version)}`, {
        method: 'PATCH',
        body: { newLabels: [label] },
      });
    },
  };
}
