import type { Redis } from 'iovalkey';
import { z } from 'zod';
import { inBatches } from '../../batches.ts';
import { Secret } from '../../config/secrets.ts';
import { InputError, NoAnswerError } from '../../errors.ts';
import { declared } from '../../names.ts';
import { defineConnector } from '../../plugin/connector.ts';
import { namesIn, substitute } from '../../template.ts';
import { optionalClient, readAddress } from './clients.ts';
import { chunksOf, isPlainText } from './content/bytes.ts';
import { search } from './content/search.ts';
import { surveyOf, type FileAssessment, WHOLE } from './content/assessment.ts';
import { TIMEOUT_MS } from '../../plugin/http.ts';
import type { DataStore, Selector, Declaration, Survey } from '../../plugin/kinds.ts';
import { Mentions } from './mentions.ts';
import {
  countRecords,
  type SelectorTerm,
  termsFor,
  valuesFor,
  withPseudonyms,
} from '../../plugin/selector.ts';

const REFERENCES = ['subject', 'recipient', 'trace'];
const KeyPattern = z
  .string()
  .min(1)
  .refine(
    (pattern) =>
      namesIn(pattern).length <= 1 &&
      !substitute(pattern, (name) => (REFERENCES.includes(name) ? '' : undefined)).includes('$('),
    'may hold one of $(subject), $(recipient) and $(trace), and no other reference',
  )
  .refine(
    (pattern) => !/[*?]\$\(|\$\(\w+\)[*?]/.test(pattern),
    'has a wildcard right beside its reference, so purging c-1 would take c-10 too. Put the separator between them',
  );

const Settings = z.strictObject({ url: Secret, keys: z.array(KeyPattern).min(1) });
type Settings = z.infer<typeof Settings>;

export const redis = defineConnector({ type: 'redis', settings: Settings, data: openDataStore });

const PAGE = 1000;
const VALUE_PARTS = ['subject', 'recipient', 'traces'] as const;
/** Replies that mean "not now". Any other error reply is a refusal. */
const BUSY = ['LOADING', 'BUSY', 'MASTERDOWN', 'TRYAGAIN'];

/** For each type of value, the command that reads all of it, and what follows the key. */
const READS: Record<string, [command: string, ...rest: string[]]> = {
  string: ['GET'],
  hash: ['HGETALL'],
  list: ['LRANGE', '0', '-1'],
  set: ['SMEMBERS'],
  zset: ['ZRANGE', '0', '-1'],
  stream: ['XRANGE', '-', '+'],
  'ReJSON-RL': ['JSON.GET'],
};

/** A key, or a pattern that could not be filled. */
type Finding = FileAssessment & { name: string; key?: Buffer };

/**
 * Redis or Valkey. A pattern with a reference takes every key that it names; one without takes the keys whose
 * name or value mentions a selected value. Keys have no write time, so the window is not applied.
 */
function openDataStore({ url, keys }: Settings, declaration: Declaration): DataStore {
  const patterns = keys.map((glob) => ({ glob, part: partIn(glob) }));
  const selectsBy = VALUE_PARTS.filter((part) => patterns.some((one) => (one.part ?? part) === part));

  async function findings(client: Redis, selector: Selector): Promise<Finding[]> {
    const terms = termsFor(declaration.name, selectsBy, selector);
    const mentions = new Mentions(withPseudonyms(terms, selector));
    // A scan may give a key twice, and a key need not be UTF-8.
    const found = new Map<string, Finding>();
    const unfilledPatterns = patterns.filter(({ part }) => part && valuesFor(terms, part).length === 0);
    const note = (key: Buffer, verdict: FileAssessment): void => {
      const id = key.toString('hex');
      const isWorthKeeping = verdict.removal ?? verdict.blindness ?? unfilledPatterns.length > 0;
      if (isWorthKeeping && !found.get(id)?.removal) found.set(id, { ...verdict, key, name: key.toString() });
    };
    for (const { glob, part } of patterns) {
      for (const filled of part ? valuesFor(terms, part).map((value) => fill(glob, value)) : [glob]) {
        for await (const page of scan(client, filled))
          await Promise.all(
            page.map(async (key) => note(key, part ? WHOLE : await examine(client, key, mentions))),
          );
      }
    }

    const unfilled: Finding[] = [];
    for (const { glob, part } of unfilledPatterns) {
      // Nothing was missed if there is no key of that shape, or another pattern has covered each.
      for await (const page of scan(
        client,
        substitute(glob, () => '*'),
      )) {
        if (page.every((key) => found.has(key.toString('hex')))) continue;
        unfilled.push({
          name: glob,
          blindness: `no ${part === 'traces' ? 'trace' : part} was given, and it has keys`,
        });
        break;
      }
    }
    return [...found.values(), ...unfilled];
  }

  async function using<T>(use: (client: Redis) => Promise<T>): Promise<T> {
    const { Redis } = await optionalClient(declaration.name, 'iovalkey', import('iovalkey'));
    const client = new Redis(readAddress(url, declaration, ['redis', 'rediss']), {
      lazyConnect: true,
      enableReadyCheck: false,
      retryStrategy: () => null,
      connectTimeout: TIMEOUT_MS,
      commandTimeout: TIMEOUT_MS,
    });
    // A refused password or database number arrives as an event, and the client then goes on in database 0.
    let trouble: unknown;
    client.on('error', (error: unknown) => (trouble ??= error));
    try {
      await client.connect();
      const greeting = await client.hello();
      if (trouble) throw trouble;
      if (!greeting.includes('cluster')) return await use(client);
      throw new InputError(
        `${declaration.name} is in cluster mode, where one node cannot show that the rest are clean.`,
      );
    } catch (error) {
      throw error instanceof InputError ? error : failure(declaration.name, trouble ?? error);
    } finally {
      client.disconnect();
    }
  }

  const survey = (selector: Selector): Promise<Survey> =>
    using(async (client) => surveyOf(await findings(client, selector)));
  return {
    selectsBy,
    survey,
    count: async (selector) => countRecords(await survey(selector)),
    remove: (selector) =>
      using(async (client) => {
        const matching = (await findings(client, selector)).flatMap(({ key, removal }) =>
          removal && key ? [key] : [],
        );
        for (const batch of inBatches(matching, PAGE)) await client.unlink(batch);
      }),
  };
}

async function examine(client: Redis, key: Buffer, mentions: Mentions): Promise<FileAssessment> {
  if (mentions.areIn(key.toString())) return WHOLE;
  let parts: Buffer[];
  try {
    const type = await client.type(key);
    if (type === 'none') return {};
    const [command, ...rest] = declared(READS, type) ?? [];
    if (!command) return { blindness: `it is of the type ${type}, which only its module can read` };
    parts = [await client.callBuffer(command, key, ...rest)].flat(3).filter((part) => Buffer.isBuffer(part));
  } catch (error) {
    const code = refusalIn(error);
    if (code) return { blindness: `reading it was refused with ${code}` };
    throw error;
  }
  let blindness: string | undefined;
  // A long list is searched far sooner as one text.
  const text = Buffer.from(parts.filter(isPlainText).join('\n'));
  for (const part of [text, ...parts.filter((other) => !isPlainText(other))]) {
    const sighting = await search('', chunksOf(part), mentions);
    // Pickle and MessagePack keep strings as they are.
    if (sighting.isMentioned || sighting.isInBinary) return WHOLE;
    blindness ??= sighting.blindness;
  }
  return { blindness };
}

function partIn(glob: string): SelectorTerm[0] | undefined {
  const [reference] = namesIn(glob);
  return VALUE_PARTS.find((part) => reference && part.startsWith(reference));
}

function fill(glob: string, value: string): string {
  return substitute(glob, () => value.replaceAll(/[*?[\]\\]/g, '\\$&'));
}

async function* scan(client: Redis, glob: string): AsyncGenerator<Buffer[]> {
  let cursor = '0';
  do {
    const [next, page] = await client.scanBuffer(cursor, 'MATCH', glob, 'COUNT', PAGE);
    cursor = next.toString();
    yield page;
  } while (cursor !== '0');
}

/** Only a reply's first word is shown, since the rest may quote a key. */
function refusalIn(error: unknown): string | undefined {
  const code =
    error instanceof Error && error.name === 'ReplyError' ? /^[A-Z]+/.exec(error.message)?.[0] : undefined;
  return code && !BUSY.includes(code) ? code : undefined;
}

function failure(who: string, error: unknown): Error {
  const code = refusalIn(error);
  if (!code) return new NoAnswerError(`${who} did not answer.`);
  // HELLO came with 6.0, and has needed no argument since 6.2.
  if (code === 'ERR' && /(?:unknown command|arguments for) .hello/i.test(String(error)))
    return new InputError(`${who} is older than Redis 6.2, the least that Firebreak can search.`);
  return new InputError(
    `${who} refused with ${code}. Check its address, its user's rights, and that it is the primary.`,
  );
}
