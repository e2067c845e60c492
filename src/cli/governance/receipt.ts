import type { Project } from '../../config/project.ts';
import { eraseWithdrawn } from '../../datasets/pinned-files.ts';
import type { Verdict } from '../../policy/verdict.ts';
import { isEmptied, isUnsettled, type Receipt, type StoreReceipt } from '../../traces/purge/receipt.ts';
import { inert } from '../../wording.ts';
import { columns, mark, tell } from '../output.ts';

/** Inconclusive while any store is unsettled, and a finding while data stays that nobody has accepted. */
export function verdictOf(stores: readonly StoreReceipt[]): Verdict {
  if (stores.some(({ state }) => isUnsettled(state))) return 'inconclusive';
  return stores.every(({ state, acceptedBy }) => isEmptied(state) || acceptedBy) ? 'pass' : 'fail';
}

export function receiptLines({ id, incident, stores, outOfReach }: Receipt): string[] {
  const rows = stores.map((store) => [
    mark(verdictOf([store])),
    store.name,
    store.state,
    String(store.found ?? '-'),
    String(store.left ?? '-'),
    inert(store.detail) + (store.acceptedBy ? ` Accepted by ${store.acceptedBy}.` : ''),
  ]);
  return [
    `Receipt of ${id}${incident ? `, for ${incident}` : ''}`,
    ...columns([['', 'STORE', 'STATE', 'FOUND', 'LEFT', ''], ...rows], '  '),
    ...outOfReachLines(outOfReach),
    ...(verdictOf(stores) === 'inconclusive'
      ? [
          '',
          `A running server repeats the pass until it is done. To run one now: firebreak purge retry ${id}`,
        ]
      : []),
  ];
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
