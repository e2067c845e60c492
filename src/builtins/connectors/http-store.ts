import { z } from 'zod';
import { Url } from '../../config/fields.ts';
import { Secret } from '../../config/secrets.ts';
import { defineConnector } from '../../plugin/connector.ts';
import { call, type HttpAnswer, PASSING_FAULTS, THROTTLED, under } from '../../plugin/http.ts';
import type { DataStore, Selector, Declaration } from '../../plugin/kinds.ts';
import { EVERY_PART, type SelectorTerm, termsFor, valuesFor } from '../../plugin/selector.ts';
import { bearer } from './clients.ts';

const Settings = z.strictObject({
  url: Url,
  token: Secret.optional(),
  selectsBy: z
    .array(z.enum(EVERY_PART))
    .min(1)
    .default([...EVERY_PART]),
});
type Settings = z.infer<typeof Settings>;

export const httpStore = defineConnector({ type: 'http-store', settings: Settings, data: openDataStore });

const Found = z.object({ count: z.int().min(0) });

/** Any store behind `POST /search` and `POST /delete`, which both take the parts of the selector that it knows. */
function openDataStore({ url, token, selectsBy }: Settings, { name, root }: Declaration): DataStore {
  async function post(path: string, selector: Selector, retryOn: number[]): Promise<HttpAnswer[]> {
    const answers: HttpAnswer[] = [];
    for (const parts of oneOfEach(termsFor(name, selectsBy, selector))) {
      const body = { ...parts, since: selector.since, until: selector.until };
      answers.push(
        await call(name, under(url, path), { method: 'POST', headers: bearer(token, root), body, retryOn }),
      );
    }
    return answers;
  }
  return {
    selectsBy,
    // A record that two requests match is counted twice. Zero, which is the proof, is exact.
    count: async (selector) =>
      (await post('/search', selector, PASSING_FAULTS)).reduce(
        (sum, answer) => sum + answer.as(Found).count,
        0,
      ),
    async remove(selector) {
      await post('/delete', selector, THROTTLED);
    },
  };
}

/** The protocol takes one subject and one recipient, so longer lists are spread over several requests. */
function oneOfEach(terms: readonly SelectorTerm[]): Partial<Selector>[] {
  const subjects = valuesFor(terms, 'subject');
  const recipients = valuesFor(terms, 'recipient');
  const traces = valuesFor(terms, 'traces');
  return Array.from({ length: Math.max(1, subjects.length, recipients.length) }, (_, index) => ({
    subject: subjects[index],
    recipient: recipients[index],
    traces: index === 0 && traces.length > 0 ? traces : undefined,
  }));
}
