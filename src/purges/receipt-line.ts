// How a store's turn becomes its line of the receipt.
import { digest } from '../digest.ts';
import { judge, type Observation, prove } from '../proof.ts';
import type { PurgeStoreRow, StoreState } from '../store/governance-tables.ts';
import { count } from '../wording.ts';
import type { GovernanceServices } from './context.ts';
import { maskedItems } from './names.ts';
import type { SearchCoverage, StoreOutcome } from './target.ts';
import type { SelectorInput } from './selector.ts';

/** A receipt names this many of a store's unsearched items. A plan names them all. */
const MAX_NAMES = 1000;

/** What a count adds to a line. A store that had been emptied is reopened by a match. */
export function lineAfterCount(row: PurgeStoreRow, counted: number): Partial<PurgeStoreRow> {
  const earlier = row.found ?? 0;
  if (counted === 0) return { found: earlier };
  const known = row.emptied_at === null ? (row.remaining ?? earlier) : 0;
  const reopened = { state: 'pending', detail: 'It holds a match again.', due_at: null } as const;
  return {
    found: earlier + Math.max(0, counted - known),
    remaining: counted,
    emptied_at: null,
    ...(row.emptied_at !== null && reopened),
  };
}

export function lineAfterTurn(
  { keyring }: Pick<GovernanceServices, 'keyring'>,
  row: PurgeStoreRow,
  selector: SelectorInput,
  outcome: StoreOutcome,
  readAt: number,
): Partial<PurgeStoreRow> {
  const { remaining, outside = null, unsearched = [], later, whyPending, dueAt = null } = outcome;
  const uncovered = [...gapsOf(outcome), ...(later?.found ? [laterSentence(row, later.found)] : [])];
  const seen = outcome.detail ?? (row.found ? 'It reads back empty.' : 'Nothing matched the selector.');
  const observation: Observation = {
    status: whyPending ? 'pending' : 'holds',
    detail: [seen, whyPending].filter(Boolean).join(' '),
    uncovered,
  };
  const state = outcome.state === 'empty' ? stateOfEmpty(row, observation) : outcome.state;

  // Under the key, since a plain digest of a name could give its subject away.
  const names = [...unsearched, ...(later?.matches ?? [])].map(({ name }) => name).toSorted();
  const basis = digest([remaining, uncovered, keyring.pseudonym(JSON.stringify(names)) ?? '']);
  const isAsAccepted = state === row.state && (row.basis ?? basis) === basis;
  return {
    state,
    remaining,
    outside,
    later: later?.found ?? 0,
    detail: prove(observation).detail,
    uncovered: JSON.stringify(uncovered),
    unsearched: JSON.stringify(maskedItems(selector, unsearched.slice(0, MAX_NAMES))),
    read_at: readAt,
    due_at: dueAt,
    basis,
    ...(outcome.state === 'empty' && { emptied_at: row.emptied_at ?? Date.now() }),
    ...(!isAsAccepted && { accepted_by: null, acceptance_id: null }),
  };
}

/** One sentence for each thing that a search left out. None of them holds a name. */
export function gapsOf({ uncovered = [], unsearched = [] }: Partial<SearchCoverage>): string[] {
  const items = unsearched.length > 0 ? [`${count(unsearched.length, 'item')} could not be searched.`] : [];
  return [...uncovered, ...items];
}

function laterSentence({ purge_id }: PurgeStoreRow, found: number): string {
  const them = found === 1 ? 'it' : 'them';
  return `${count(found, 'match', 'matches')} turned up after the window's end, so no plan named ${them}. To delete ${them}: \`firebreak purge --after ${purge_id}\`.`;
}

function stateOfEmpty({ found }: PurgeStoreRow, observation: Observation): StoreState {
  const { word } = judge('erasure', observation);
  return word === 'gone' && found === 0 ? 'nothing-matched' : word;
}
