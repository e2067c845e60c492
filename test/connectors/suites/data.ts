import { describe, expect, test } from 'vitest';
import { InputError } from '../../../src/errors.ts';
import { connector } from '../project.ts';
import { END_OF_TIME } from '../../../src/store/trace-scope.ts';

const HOUR_MS = 3_600_000;
const RECORDS = [
  { id: 'own', subject: 'c-1', recipient: 'c-1', trace: 'aa01' },
  { id: 'longer', subject: 'c-10', recipient: 'c-10', trace: 'aa010' },
  { id: 'shown', subject: 'c-3', recipient: 'c-2', trace: 'aa03' },
  { id: 'other', subject: 'c-4', recipient: 'c-4', trace: 'aa04' },
];
const ALL = RECORDS.map(({ id }) => id);

export const aroundNow = () => ({ since: Date.now() - HOUR_MS, until: Date.now() + HOUR_MS });

/**
 * What every data store must do. `setUp` writes the records now, and gives `config`, and `left`, which lists
 * their ids without the connector. `settle` lets a store that deletes later catch up.
 */
export function dataSuite(name: string, setUp) {
  describe(`the data store ${name}`, () => {
    selectingByValue(setUp);

    test('it keeps to a window, and a window alone takes all that is in it', async () => {
      const { purge, expectLeft } = await open(setUp);
      const { since, until } = aroundNow();
      expect(await purge({ subject: 'c-1', since: since - HOUR_MS, until: since })).toBe(0);
      expect(await purge({ since: until, until: until + HOUR_MS })).toBe(0);
      await expectLeft(ALL);
      expect(await purge({ since, until })).toBe(ALL.length);
      await expectLeft([]);
    });

    test('a window may reach either end of time', async () => {
      const { store } = await open(setUp);
      expect(await store.count({ since: 0, until: END_OF_TIME })).toBe(ALL.length);
      expect(await store.count({ since: 0, until: Date.UTC(10_000, 0) })).toBe(ALL.length);
      expect(await store.count({ since: 0, until: 0 })).toBe(0);
      expect(await store.count({ since: END_OF_TIME, until: END_OF_TIME })).toBe(0);
    });
  });
}

/** The same for a store that keeps no write times. */
export function untimedDataSuite(name: string, setUp) {
  describe(`the data store ${name}`, () => {
    selectingByValue(setUp);

    test('it refuses a window alone, which to it would mean everything', async () => {
      const { store, expectLeft } = await open(setUp);
      await expect(store.remove(aroundNow())).rejects.toThrow('finds records only by');
      await expectLeft(ALL);
    });
  });
}

function selectingByValue(setUp) {
  test.each([
    ['a subject, and not one whose id starts the same', { subject: 'c-1' }, ['own']],
    ['a recipient', { recipient: 'c-2' }, ['shown']],
    [
      "a subject, and what sits under another's session",
      { subject: 'c-1', recipient: 'c-2' },
      ['own', 'shown'],
    ],
    ['several subjects', { subject: ['c-9', 'c-1', 'c-4', 'c-1'] }, ['own', 'other']],
    [
      'several recipients beside one subject',
      { subject: ['c-1'], recipient: ['c-2', 'c-4'] },
      ['own', 'shown', 'other'],
    ],
    ['only the recipient where the list of subjects is empty', { subject: [], recipient: 'c-2' }, ['shown']],
    ['traces', { traces: ['aa01', 'aa04', 'ffff'] }, ['own', 'other']],
    ['a record once, though it matches twice', { subject: 'c-1', traces: ['aa01'] }, ['own']],
    ['nothing for a stranger', { subject: 'c-9' }, []],
  ])('it counts and removes %s', async (_what, values, gone) => {
    const { purge, expectLeft } = await open(setUp);
    expect(await purge({ ...values, ...aroundNow() })).toBe(gone.length);
    await expectLeft(ALL.filter((id) => !gone.includes(id)));
  });

  test('a trace is found with or without its dashes, among a thousand ids and at any time', async () => {
    const idOf = (number: number) => `abcdef01-2345-4678-89ab-${String(number).padStart(12, '0')}`;
    const bare = (number: number) => idOf(number).replaceAll('-', '');
    const traces = [idOf(1), bare(2), idOf(998), bare(999), idOf(1000)];
    const { purge, expectLeft } = await open(
      setUp,
      traces.map((trace, index) => ({ ...RECORDS[0], id: `r${index}`, trace })),
    );
    const asked = Array.from({ length: 1000 }, (_, number) => (number < 500 ? idOf : bare)(number));
    expect(await purge({ traces: asked, since: 0, until: END_OF_TIME })).toBe(4);
    await expectLeft(['r4']);
  });

  test('a value is text, never a pattern or a query', async () => {
    const odd = `o'hara+é*x[1]\\d@example.com`;
    const { purge, expectLeft } = await open(setUp, [
      ...RECORDS,
      { id: 'odd', subject: odd, recipient: 'c-5', trace: 'aa05' },
    ]);
    for (const subject of ['*', 'c-?', 'c.1', 'c-%', 'c-[0-9]', "' or ''='", '$&', 'x&userId=c-1']) {
      expect(await purge({ subject, ...aroundNow() })).toBe(0);
    }
    expect(await purge({ subject: odd, ...aroundNow() })).toBe(1);
    await expectLeft(ALL);
  });

  test('an empty value is refused, and removes nothing', async () => {
    const { store, expectLeft } = await open(setUp);
    for (const values of [
      { subject: '' },
      { subject: 'c-1', recipient: ' ' },
      { subject: ['c-1', ''] },
      { traces: [''] },
    ]) {
      await expect(store.count({ ...values, ...aroundNow() })).rejects.toThrow(InputError);
      await expect(store.remove({ ...values, ...aroundNow() })).rejects.toThrow(InputError);
    }
    await expectLeft(ALL);
  });

  test('it finds every record past the first page', async () => {
    const many = Array.from({ length: 1001 }, (_, index) => ({
      ...RECORDS[0],
      id: `r${index}`,
      trace: `bb${index}`,
    }));
    const { purge, expectLeft } = await open(setUp, [...many, RECORDS[1]]);
    expect(await purge({ subject: 'c-1', ...aroundNow() })).toBe(1001);
    await expectLeft(['longer']);
  });
}

async function open(setUp, records = RECORDS) {
  const { config, left, settle } = await setUp(records);
  const store = connector('data', config);
  const expectLeft = async (ids: string[]) => expect((await left()).toSorted()).toEqual(ids.toSorted());
  async function purge(selector) {
    const planned = await store.count(selector);
    await store.remove(selector);
    await settle?.();
    await store.remove(selector);
    expect(await store.count(selector)).toBe(0);
    return planned;
  }
  return { store, purge, expectLeft };
}
