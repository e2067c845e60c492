// An Elasticsearch or OpenSearch index as one of an agent's `stores`.
import { call, defineConnector, FailedError, NoAnswerError, termsFor, valuesFor } from 'firebreak/plugin';
import { z } from 'zod';

const Field = z.string().regex(/^[\w@.-]+$/, 'must be the name of a field');
const Settings = z.strictObject({
  url: z.url(),
  index: z.string().regex(/^[a-z0-9][\w.-]*$/, 'must name one index or alias'),
  /** The whole header, such as `ApiKey …`. */
  authorization: z
    .union([z.strictObject({ env: z.string() }), z.strictObject({ file: z.string() })])
    .optional(),
  fields: z.strictObject({ subject: Field, recipient: Field, traces: Field, time: Field }),
});

const Shards = z.object({ total: z.int(), successful: z.int() });
const Counted = z.object({ count: z.int(), _shards: Shards });
const Capabilities = z.object({ fields: z.record(z.string(), z.record(z.string(), z.unknown())) });
const PARTS = ['subject', 'recipient', 'traces'];
const selectsBy = [...PARTS, 'window'];

export const elasticsearch = defineConnector({
  type: 'elasticsearch',
  settings: Settings,
  data({ url, index, authorization, fields }, { name, readSecret }) {
    const post = (path, body) =>
      call(name, `${url.replace(/\/+$/, '')}/${index}/${path}`, {
        method: 'POST',
        headers: authorization && { authorization: readSecret(authorization) },
        body,
      });

    async function queryOf(selector) {
      const terms = termsFor(name, selectsBy, selector);
      // On a text field or a misspelt one, an exact query finds nothing, which would read as "gone".
      const known = (await post(`_field_caps?fields=${Object.values(fields).join()}`)).as(
        Capabilities,
      ).fields;
      for (const [part, field] of Object.entries(fields)) {
        const type = part === 'time' ? 'date' : 'keyword';
        if (Object.keys(known[field] ?? {}).join() !== type)
          throw new FailedError(`${name} needs "${field}" to be mapped as a ${type}.`);
      }
      // A search sees only what was written before the last refresh.
      await post('_refresh');
      const range = (bounds) => ({ range: { [fields.time]: { ...bounds, format: 'epoch_millis' } } });
      const { since, until } = selector;
      if (terms.length === 0) return range({ gte: since, lte: until });
      // Asked this way round, a document with no time counts as inside the window.
      const outside = [range({ lt: since }), range({ gt: until })];
      const should = PARTS.map((part) => ({ terms: { [fields[part]]: valuesFor(terms, part) } }));
      return { bool: { should, minimum_should_match: 1, must_not: outside } };
    }

    return {
      selectsBy,
      outOfReach: [`Snapshots of ${name} keep their copies, and so do its segments until they merge.`],
      async count(selector) {
        const { count, _shards: shards } = (await post('_count', { query: await queryOf(selector) })).as(
          Counted,
        );
        if (shards.successful < shards.total) throw new NoAnswerError(`A shard of ${name} did not answer.`);
        return count;
      },
      // What a conflict leaves behind is counted, and Firebreak then asks again.
      async remove(selector) {
        await post('_delete_by_query?conflicts=proceed&refresh=true', { query: await queryOf(selector) });
      },
    };
  },
});

export default [elasticsearch];
