import type { Project } from '../../config/project.ts';
import { eraseWithdrawn } from '../../datasets/pinned-files.ts';
import type { Receipt, StoreReceipt } from '../../purges/receipt.ts';
import { describeRange, verdictOf } from '../../purges/states.ts';
import { inert } from '../../wording.ts';
import { columns, mark, tell } from '../output.ts';

export function receiptLines(receipt: Receipt): string[] {
  const { id, incident, window, stores, outOfReach } = receipt;
  const rows = stores.map((store) => [
    mark(verdictOf([store])),
    store.name,
    store.state,
    ...[store.found, store.left, store.outside].map((number) => String(number ?? '-')),
    inert(store.detail) + (store.acceptedBy ? ` Accepted by ${store.acceptedBy}.` : ''),
  ]);
  return [
    `Receipt of ${id}${incident ? `, for ${incident}` : ''}${window ? `, ${describeRange(window.since, window.until)}` : ''}`,
    ...columns([['', 'STORE', 'STATE', 'FOUND', 'LEFT', 'OUTSIDE', ''], ...rows], '  '),
    ...unsearchedLines(stores),
    ...outOfReachLines(outOfReach),
    '',
    standingOf(receipt),
  ];
}

/** How old the reading is, and how to get a new one. */
function standingOf({ id, readAt, stores, canReadAgain, isSuperseded }: Receipt): string {
  const read = readAt === null ? 'Not read yet.' : `Read at ${new Date(readAt).toISOString()}.`;
  if (isSuperseded)
    return `${read} Its step was planned anew, so it deletes no more and proves nothing of the incident.`;
  if (!canReadAgain) return `${read} It has forgotten its selector, so only a new purge can look again.`;
  const repeats =
    verdictOf(stores) === 'inconclusive' ? ' A running server repeats the pass until it is done.' : '';
  return `${read}${repeats} To read again now: firebreak purge retry ${id}`;
}

export function unsearchedLines(stores: readonly Pick<StoreReceipt, 'name' | 'unsearched'>[]): string[] {
  return stores.flatMap(({ name, unsearched }) =>
    unsearched.length > 0
      ? [
          '',
          `Not searched in ${name}:`,
          ...unsearched.map((item) => `  - ${inert(`${item.name}: ${item.cause}`)}`),
        ]
      : [],
  );
}

export function outOfReachLines(outOfReach: readonly string[]): string[] {
  return ['', 'Out of reach:', ...outOfReach.map((line) => `  - ${line}`)];
}

/** Pinned cases are files in the caller's checkout, which a server cannot reach. */
export function erasePinned(project: Project, receipts: readonly Receipt[]): void {
  const ids = receipts.flatMap(({ withdrawnCases }) => withdrawnCases);
  const paths = ids.length > 0 ? eraseWithdrawn(project, ids) : [];
  if (paths.length > 0) tell(`Removed withdrawn cases: ${paths.join(', ')}. Commit the change in datasets/.`);
}
