import { z } from 'zod';
import { inBatches } from '../../../batches.ts';
import { InputError } from '../../../errors.ts';
import type { DataStore, Declaration, Selector, Survey } from '../../../plugin/kinds.ts';
import { boundsOf, EVERY_PART, termsFor, valuesFor } from '../../../plugin/selector.ts';
import { Mentions } from '../mentions.ts';
import { langfuseApi, type LangfuseSettings } from './api.ts';

/** Langfuse's limit on a page of observations, and on the ids in one deletion. */
const BATCH = 1000;
const TRACES_PAGE = 100;
/** Inputs and outputs are large. */
const TEXTS_PAGE = 50;
/** A filter travels in the address, of which proxies commonly take 8 KiB. */
const MAX_FILTER_CHARACTERS = 6000;

const Observations = z.object({
  data: z.array(z.object({ traceId: z.string(), userId: z.string().nullish() })),
  meta: z.object({ cursor: z.string().nullish() }),
});
const Texts = Observations.extend({
  data: z.array(
    z.object({ traceId: z.string(), input: z.unknown().optional(), output: z.unknown().optional() }),
  ),
});
const Traces = z.object({
  data: z.array(z.object({ id: z.string(), userId: z.string().nullish() })),
  meta: z.object({ totalItems: z.int(), totalPages: z.int() }),
});

/** One question to Langfuse: the traces of a window that have any of some values, or all of them. */
interface Search extends ReturnType<typeof boundsOf> {
  anyOf?: { part: 'user' | 'trace'; values: string[] };
}

interface Found {
  /** The traces that have one of the users or ids. */
  filed: Set<string>;
  /** Other traces, with a subject or a recipient in an input or an output. */
  mentioning: Set<string>;
  hasLegacyTables: boolean;
  /** Why inputs and outputs were not searched. */
  blindness?: string;
}

/** When Langfuse last took the deletion of each trace. Its smallest plan takes 50 requests to delete in a day. */
const deletionTimes = new Map<string, number>();

/** Langfuse's traces, by user, id or mention. It deletes later and says yes to any id, so only `count` is proof. */
export function langfuseTraces(config: LangfuseSettings, declaration: Declaration): DataStore {
  const api = langfuseApi(config, declaration);
  const { name } = declaration;

  /** Nothing, where the server has this API turned off. */
  async function inObservations({ from, before, anyOf }: Search): Promise<Set<string> | undefined> {
    const ids = new Set<string>();
    const query = {
      fromStartTime: from,
      toStartTime: before,
      ...filterOf(anyOf, 'traceId'),
      fields: 'core,basic',
      limit: BATCH,
    };
    let cursor: string | undefined;
    do {
      const answer = await api.search(address('/v2/observations', { ...query, cursor }), { accept: [404] });
      if (answer.status === 404) return undefined;
      const { data, meta } = answer.as(Observations);
      for (const { traceId, userId } of data) if (isWanted(anyOf, traceId, userId)) ids.add(traceId);
      cursor = meta.cursor ?? undefined;
    } while (cursor);
    return ids;
  }

  /**
   * Adds the traces in the tables of version 3. In legacy write mode only these are written, and the observations
   * API answers 200 without them. Nothing, where the server has left these tables behind.
   */
  async function withLegacy(
    { from, before, anyOf }: Search,
    observed = new Set<string>(),
  ): Promise<Set<string> | undefined> {
    const ids = new Set(observed);
    const query = {
      fromTimestamp: from,
      toTimestamp: before,
      ...filterOf(anyOf, 'id'),
      fields: 'core',
      limit: TRACES_PAGE,
    };
    for (let page = 1; ; page++) {
      const answer = await api.send(address('/traces', { ...query, page }), { accept: [404, 410] });
      if (answer.status > 299) return undefined;
      const { data, meta } = answer.as(Traces);
      for (const { id, userId } of data) if (isWanted(anyOf, id, userId)) ids.add(id);
      // Where both sets of tables are written, these small pages would only repeat what is known.
      const isRepeat = ids.size === observed.size && meta.totalItems <= observed.size;
      if (isRepeat || page >= meta.totalPages) return ids;
    }
  }

  /**
   * The traces of other users that mention a value. Langfuse matches words in any case, so each answer is searched
   * again here. Nothing, where the server is from before that search.
   */
  async function mentioning({ from, before }: Search, value: string): Promise<string[] | undefined> {
    const mentions = new Mentions([['subject', value]]);
    const ids: string[] = [];
    for (const column of ['input', 'output'] as const) {
      const filter = JSON.stringify([
        { type: 'string', column, operator: 'matches', value },
        { type: 'stringOptions', column: 'userId', operator: 'none of', value: [value] },
      ]);
      const query = {
        fromStartTime: from,
        toStartTime: before,
        filter,
        fields: 'core,io',
        limit: TEXTS_PAGE,
      };
      let cursor: string | undefined;
      do {
        const answer = await api.search(address('/v2/observations', { ...query, cursor }), {
          accept: [400, 404],
        });
        if (answer.status > 299) return undefined;
        const { data, meta } = answer.as(Texts);
        for (const one of data) if (mentions.areIn(textOf(one[column]))) ids.push(one.traceId);
        cursor = meta.cursor ?? undefined;
      } while (cursor);
    }
    return ids;
  }

  /** Whether the window's traces are only in the tables of version 3, whose text no API searches. */
  async function isOnlyLegacy({ from, before }: Search): Promise<boolean> {
    const newer = { fromStartTime: from, toStartTime: before, fields: 'core', limit: 1 };
    if ((await api.search(address('/v2/observations', newer))).as(Observations).data.length > 0) return false;
    const older = { fromTimestamp: from, toTimestamp: before, fields: 'core', limit: 1 };
    return (await api.send(address('/traces', older))).as(Traces).data.length > 0;
  }

  async function find(selector: Selector): Promise<Found> {
    const found: Found = { filed: new Set(), mentioning: new Set(), hasLegacyTables: false };
    for (const search of searchesFor(name, selector)) {
      const observed = await inObservations(search);
      const all = await withLegacy(search, observed);
      const filed = all ?? observed;
      if (!filed) {
        throw new InputError(
          `${name} serves neither /api/public/v2/observations nor /api/public/traces, so no deletion could be read back. Check its address.`,
        );
      }
      found.hasLegacyTables = all !== undefined;
      for (const id of filed) found.filed.add(id);
    }
    // A guard's exporter writes pseudonyms into inputs and outputs, and never a user id.
    for (const value of [...peopleIn(name, selector), ...(selector.pseudonyms ?? [])]) {
      const ids = await mentioning(boundsOf(selector), value);
      if (!ids) return { ...found, blindness: 'this version of Langfuse cannot search them' };
      for (const id of ids) if (!found.filed.has(id)) found.mentioning.add(id);
    }
    return found;
  }

  async function matching(selector: Selector): Promise<string[]> {
    const found = await find(selector);
    return [...found.filed, ...found.mentioning];
  }

  async function survey(selector: Selector): Promise<Survey> {
    const found = await find(selector);
    const mayBeLegacy = found.hasLegacyTables && !found.blindness && peopleIn(name, selector).length > 0;
    const cause =
      mayBeLegacy && (await isOnlyLegacy(boundsOf(selector)))
        ? 'Langfuse cannot search them in legacy write mode'
        : found.blindness;
    return {
      matches: [
        {
          name: 'the traces that are filed under what was selected',
          records: found.filed.size,
          isWhole: true,
        },
        ...[...found.mentioning].map((id) => ({ name: `trace ${id}`, records: 1, isWhole: true })),
      ].filter(({ records }) => records > 0),
      unsearched: cause ? [{ name: "other users' inputs and outputs", cause }] : [],
    };
  }

  return {
    selectsBy: EVERY_PART,
    ingestionDelayMs: config.ingestionDelay,
    outOfReach: [
      `Dataset items in ${name} that were made from its traces.`,
      `What ${name} has exported to blob storage.`,
    ],
    count: async (selector) => (await matching(selector)).length,
    survey,
    async remove(selector) {
      for (const [key, time] of deletionTimes)
        if (time + config.ingestionDelay <= Date.now()) deletionTimes.delete(key);
      const keyOf = (id: string): string => `${config.url} ${name} ${id}`;
      const unasked = (await matching(selector)).filter((id) => !deletionTimes.has(keyOf(id)));
      for (const traceIds of inBatches(unasked, BATCH)) {
        await api.send('/traces', { method: 'DELETE', body: { traceIds } });
        for (const id of traceIds) deletionTimes.set(keyOf(id), Date.now());
      }
    },
  };
}

function peopleIn(name: string, selector: Selector): string[] {
  return valuesFor(termsFor(name, EVERY_PART, selector), 'subject', 'recipient');
}

function textOf(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value ?? null);
}

function searchesFor(name: string, selector: Selector): Search[] {
  const terms = termsFor(name, EVERY_PART, selector);
  const bounds = boundsOf(selector);
  const searches = (part: 'user' | 'trace', all: string[]): Search[] => {
    const longest = Math.max(1, ...all.map((value) => encodeURIComponent(`"${value}",`).length));
    const batches = inBatches(all, Math.ceil(MAX_FILTER_CHARACTERS / longest));
    return batches.map((values) => ({ ...bounds, anyOf: { part, values } }));
  };
  if (terms.length === 0) return [bounds];
  return [
    ...searches('user', valuesFor(terms, 'subject', 'recipient')),
    ...searches('trace', valuesFor(terms, 'traces')),
  ];
}

function filterOf(anyOf: Search['anyOf'], traceColumn: string): Record<string, string> {
  if (!anyOf) return {};
  const [user, ...others] = anyOf.part === 'user' ? anyOf.values : [];
  if (user !== undefined && others.length === 0) return { userId: user };
  const column = anyOf.part === 'user' ? 'userId' : traceColumn;
  return {
    filter: JSON.stringify([{ type: 'stringOptions', column, operator: 'any of', value: anyOf.values }]),
  };
}

/** A server from before `filter` passes over it, and answers with everybody's traces. All know `userId`. */
function isWanted(anyOf: Search['anyOf'], traceId: string, userId: string | null | undefined): boolean {
  if (!anyOf) return true;
  const { part, values } = anyOf;
  return part === 'trace' ? values.includes(traceId) : values.length === 1 || values.includes(userId ?? '');
}

function address(path: string, query: Record<string, string | number | undefined>): string {
  const parameters = new URLSearchParams();
  for (const [key, value] of Object.entries(query))
    if (value !== undefined) parameters.set(key, String(value));
  return `${path}?${parameters.toString()}`;
}
