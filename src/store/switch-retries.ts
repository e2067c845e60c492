import type { Store, Writing } from './database.ts';
import type { SwitchRetryRow } from './tables.ts';

export type SwitchKey = Pick<SwitchRetryRow, 'agent' | 'holder'>;

export async function noteSwitchRetry(tx: Writing, key: SwitchKey, failure?: string): Promise<void> {
  await tx
    .insertInto('switch_retries')
    .values({ ...key, asked_at: Date.now(), failure })
    .onConflict((conflict) => {
      const same = conflict.columns(['agent', 'holder']);
      return failure === undefined ? same.doNothing() : same.doUpdateSet({ failure });
    })
    .execute();
}

export async function forgetSwitchRetry(tx: Writing, key: SwitchKey): Promise<void> {
  await tx
    .deleteFrom('switch_retries')
    .where((eb) => eb.and(key))
    .execute();
}

export function readSwitchRetries(store: Store): Promise<SwitchRetryRow[]> {
  return store.selectFrom('switch_retries').selectAll().orderBy('asked_at').execute();
}
