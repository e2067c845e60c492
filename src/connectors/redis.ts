import type { Redis } from 'iovalkey';
import { inBatches } from '../batches.ts';
import { type ConfigOf, KEY_PLACEHOLDER, type SelectorPart } from '../config/connectors.ts';
import { InputError, NoAnswerError } from '../errors.ts';
import { declared } from '../policy/names.ts';
import { optionalClient, readAddress } from './clients.ts';
import { TIMEOUT_MS } from './http.ts';
import type { DataStore, Selector, Declaration } from './kinds.ts';
import { Mentions } from './mentions.ts';
import { termsFor } from './selector.ts';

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
};

/**
 * Redis or Valkey. A pattern with a reference takes every key that it names; one without takes the keys whose
 * name or value mentions a selected value. Keys have no write time, so the window is not applied.
 */
export function redis({ url, keys }: ConfigOf<'redis'>, declaration: Declaration): DataStore {
  const patterns = keys.map((glob) => ({ glob, part: partIn(glob) }));
  const selectsBy = VALUE_PARTS.filter((part) => patterns.some((one) => (one.part ?? part) === part));

  async function matching(client: Redis, selector: Selector): Promise<Buffer[]> {
    const terms = termsFor(declaration.name, selectsBy, selector);
    const mentions = new Mentions(terms);
    const isMentioning = async (key: Buffer): Promise<boolean> =>
      mentions.areIn(key.toString()) || mentions.areIn(await textOf(client, key));
    // A scan may give a key twice, and a key need not be UTF-8.
    const found = new Map<string, Buffer>();
    for (const { glob, part } of patterns) {
      const values = terms.filter((term) => term[0] === part).map(([, value]) => value);
      for (const filled of part ? values.map((value) => fill(glob, value)) : [glob]) {
        for await (const page of scan(client, filled)) {
          const verdicts = await Promise.all(
            page.map(async (key) => part !== undefined || isMentioning(key)),
          );
          for (const key of page.filter((_key, index) => verdicts[index]))
            found.set(key.toString('hex'), key);
        }
      }
    }
    return [...found.values()];
  }

  async function textOf(client: Redis, key: Buffer): Promise<string> {
    const type = await client.type(key);
    if (type === 'none') return '';
    const [command, ...rest] = declared(READS, type) ?? [];
    if (command) return [await client.call(command, key, ...rest)].flat(3).join('\n');
    throw new InputError(
      `${declaration.name} cannot search a value of type ${type}. Select its keys by name.`,
    );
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

  return {
    selectsBy,
    count: (selector) => using(async (client) => (await matching(client, selector)).length),
    remove: (selector) =>
      using(async (client) => {
        for (const batch of inBatches(await matching(client, selector), PAGE)) await client.unlink(batch);
      }),
  };
}

function partIn(glob: string): SelectorPart | undefined {
  const reference = KEY_PLACEHOLDER.exec(glob)?.[1];
  return VALUE_PARTS.find((part) => reference && part.startsWith(reference));
}

function fill(glob: string, value: string): string {
  return glob.replace(KEY_PLACEHOLDER, () => value.replaceAll(/[*?[\]\\]/g, '\\$&'));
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
function failure(who: string, error: unknown): Error {
  const code = error instanceof Error && error.name === 'ReplyError' && /^[A-Z]+/.exec(error.message)?.[0];
  if (!code || BUSY.includes(code)) return new NoAnswerError(`${who} did not answer.`);
  return new InputError(
    `${who} refused with ${code}. Check its address, its user's rights, and that it is the primary.`,
  );
}
