import { z } from 'zod';
import type { Declaration, PromptRef, PromptStore } from '../../../plugin/kinds.ts';
import { langfuseApi, type LangfuseSettings } from './api.ts';

const Prompt = z.object({ version: z.int(), updatedAt: z.string().optional() });
const Listing = z.object({ data: z.array(z.object({ name: z.string(), versions: z.array(z.int()) })) });

/** Langfuse's prompt labels. Its API has no compare-and-set, so the last label to be set wins. */
export function langfusePrompts(config: LangfuseSettings, declaration: Declaration): PromptStore {
  const api = langfuseApi(config, declaration);
  const part = encodeURIComponent;
  const labelled = async ({ name, label }: PromptRef): Promise<z.infer<typeof Prompt>> =>
    (await api.send(`/v2/prompts/${part(name)}?label=${part(label)}`)).as(Prompt);
  return {
    live: async (prompt) => String((await labelled(prompt)).version),
    // Labels have no history. Any change to this version's labels or tags moves its time, so this may be too late.
    changedAt: async (prompt) => Date.parse((await labelled(prompt)).updatedAt ?? '') || undefined,
    async versions({ name }) {
      const { data } = (await api.send(`/v2/prompts?name=${part(name)}`)).as(Listing);
      const versions = data.find((prompt) => prompt.name === name)?.versions ?? [];
      return versions.toSorted((a, b) => a - b).map(String);
    },
    async makeLive({ name, label }, version) {
      await api.send(`/v2/prompts/${part(name)}/versions/${part(version)}`, {
        method: 'PATCH',
        body: { newLabels: [label] },
      });
    },
  };
}
