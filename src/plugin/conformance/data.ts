import assert from 'node:assert/strict';
import { UNIT_MS } from '../../time.ts';
import type { DataStore, Selector, SelectorPart } from '../kinds.ts';
import { EVERY_PART, termsOf } from '../selector.ts';
import {
  assertFails,
  type Awaitable,
  type ConformanceTest,
  type ConnectorSetUp,
  open,
  suiteOf,
} from './suite.ts';

export interface DataRecord {
  id: string;
  subject: string;
  recipient: string;
  trace: string;
}

interface DataSetUp extends ConnectorSetUp {
  /** The ids of the records that are left, read without the connector. */
  left: () => Awaitable<string[]>;
  /** Lets a store that deletes later catch up. */
  settle?: () => unknown;
}

interface Filled {
  store: DataStore;
  /** Removes, reads back nothing, and gives the count from before. */
  purge: (selector: Selector) => Promise<number>;
  assertLeft: (ids: string[]) => Promise<void>;
}
type Fill = (records?: DataRecord[]) => Promise<Filled>;
type Values = Omit<Selector, 'since' | 'until'>;

/** The last moment that a `Date` holds. */
const END_OF_TIME = 8.64e15;
const OWN = { id: 'own', subject: 'c-1', recipient: 'c-1', trace: 'aa01' };
const LONGER = { id: 'longer', subject: 'c-10', recipient: 'c-10', trace: 'aa010' };
const RECORDS = [
  OWN,
  LONGER,
  { id: 'shown', subject: 'c-3', recipient: 'c-2', trace: 'aa03' },
  { id: 'other', subject: 'c-4', recipient: 'c-4', trace: 'aa04' },
];
const ALL = RECORDS.map(({ id }) => id);

const SELECTIONS: [what: string, values: Values, gone: string[]][] = [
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
];

const aroundNow = (): Selector => ({ since: Date.now() - UNIT_MS.h, until: Date.now() + UNIT_MS.h });

/**
 * What every data store must do. `setUp` writes the records now, into a store that is otherwise empty.
 * @param selectsBy What the store finds records by, if not by all four.
 */
export function dataSuite(
  setUp: (records: DataRecord[]) => Awaitable<DataSetUp>,
  selectsBy: readonly SelectorPart[] = EVERY_PART,
): ConformanceTest[] {
  const fill: Fill = async (records = RECORDS) => {
    const given = await setUp(records);
    const store = await open('data', given);
    assert.deepEqual(
      store.selectsBy.toSorted(),
      selectsBy.toSorted(),
      'Give the suite the same `selectsBy`.',
    );
    return {
      store,
      async purge(selector) {
        const planned = await store.count(selector);
        await store.remove(selector);
        await given.settle?.();
        await store.remove(selector);
        assert.equal(await store.count(selector), 0);
        return planned;
      },
      assertLeft: async (ids) => assert.deepEqual((await given.left()).toSorted(), ids.toSorted()),
    };
  };
  const selections = SELECTIONS.filter(([, values]) =>
    termsOf({ ...aroundNow(), ...values }).every(([part]) => selectsBy.includes(part)),
  );
  return [
    ...selections.map(([what, values, gone]) => ({
      name: `it counts and removes ${what}`,
      async run() {
        const { purge, assertLeft } = await fill();
        assert.equal(await purge({ ...aroundNow(), ...values }), gone.length);
        await assertLeft(ALL.filter((id) => !gone.includes(id)));
      },
    })),
    emptyValues(fill),
    ...(selectsBy.includes('subject') ? bySubject(fill) : []),
    ...(selectsBy.includes('traces') ? [byTrace(fill)] : []),
    ...(selectsBy.includes('window') ? byWindow(fill) : [notByWindow(fill)]),
  ];
}

/** What every store that only expires must do. */
export function expiringSuite(setUp: () => Awaitable<ConnectorSetUp>): ConformanceTest[] {
  return suiteOf({
    async 'it says how long a copy is kept, in whole milliseconds'() {
      const { keptForMs } = await open('expiring', await setUp());
      assert.ok(Number.isSafeInteger(keptForMs) && keptForMs > 0, `keptForMs is ${keptForMs}.`);
    },
  });
}

function emptyValues(fill: Fill): ConformanceTest {
  const empties: Values[] = [
    { subject: '' },
    { subject: 'c-1', recipient: ' ' },
    { subject: ['c-1', ''] },
    { traces: [''] },
  ];
  return {
    name: 'an empty value is refused, and removes nothing',
    async run() {
      const { store, assertLeft } = await fill();
      for (const values of empties) {
        await assertFails(() => store.count({ ...aroundNow(), ...values }));
        await assertFails(() => store.remove({ ...aroundNow(), ...values }));
      }
      await assertLeft(ALL);
    },
  };
}

function bySubject(fill: Fill): ConformanceTest[] {
  return suiteOf({
    async 'a value is text, never a pattern or a query'() {
      const odd = `o'hara+é*x[1]\\d@example.com`;
      const { purge, assertLeft } = await fill([
        ...RECORDS,
        { id: 'odd', subject: odd, recipient: 'c-5', trace: 'aa05' },
      ]);
      for (const subject of ['*', 'c-?', 'c.1', 'c-%', 'c-[0-9]', "' or ''='", '$&', 'x&userId=c-1'])
        assert.equal(await purge({ ...aroundNow(), subject }), 0);
      assert.equal(await purge({ ...aroundNow(), subject: odd }), 1);
      await assertLeft(ALL);
    },
    async 'it finds every record past the first page'() {
      const many = Array.from({ length: 1001 }, (_, index) => ({
        ...OWN,
        id: `r${index}`,
        trace: `bb${index}`,
      }));
      const { purge, assertLeft } = await fill([...many, LONGER]);
      assert.equal(await purge({ ...aroundNow(), subject: 'c-1' }), 1001);
      await assertLeft(['longer']);
    },
  });
}

const dashed = (number: number): string => `abcdef01-2345-4678-89ab-${String(number).padStart(12, '0')}`;
const bare = (number: number): string => dashed(number).replaceAll('-', '');

function byTrace(fill: Fill): ConformanceTest {
  return {
    name: 'a trace is found with or without its dashes, among a thousand ids and at any time',
    async run() {
      const traces = [dashed(1), bare(2), dashed(998), bare(999), dashed(1000)];
      const { purge, assertLeft } = await fill(
        traces.map((trace, index) => ({ ...OWN, id: `r${index}`, trace })),
      );
      const asked = Array.from({ length: 1000 }, (_, number) => (number < 500 ? dashed : bare)(number));
      assert.equal(await purge({ traces: asked, since: 0, until: END_OF_TIME }), 4);
      await assertLeft(['r4']);
    },
  };
}

function byWindow(fill: Fill): ConformanceTest[] {
  return suiteOf({
    async 'it keeps to a window, and a window alone takes all that is in it'() {
      const { store, purge, assertLeft } = await fill();
      const { since, until } = aroundNow();
      const subject = store.selectsBy.includes('subject') ? 'c-1' : undefined;
      assert.equal(await purge({ subject, since: since - UNIT_MS.h, until: since }), 0);
      assert.equal(await purge({ since: until, until: until + UNIT_MS.h }), 0);
      await assertLeft(ALL);
      assert.equal(await purge({ since, until }), ALL.length);
      await assertLeft([]);
    },
    async 'a window may reach either end of time'() {
      const { store } = await fill();
      assert.equal(await store.count({ since: 0, until: END_OF_TIME }), ALL.length);
      assert.equal(await store.count({ since: 0, until: Date.UTC(10_000, 0) }), ALL.length);
      assert.equal(await store.count({ since: 0, until: 0 }), 0);
      assert.equal(await store.count({ since: END_OF_TIME, until: END_OF_TIME }), 0);
    },
  });
}

function notByWindow(fill: Fill): ConformanceTest {
  return {
    name: 'it refuses a window alone, which to it would mean everything',
    async run() {
      const { store, assertLeft } = await fill();
      await assertFails(() => store.remove(aroundNow()));
      await assertLeft(ALL);
    },
  };
}
