import { randomUUID } from 'node:crypto';
import type { z } from 'zod';
import type { Store, Writing } from './database.ts';

/** Keeps a value that may have to be erased one day, and gives the id by which other tables refer to it. */
export async function keepErasable(tx: Writing, value: unknown, id: string = randomUUID()): Promise<string> {
  await tx
    .insertInto('erasables')
    .values({ id, value: JSON.stringify(value) })
    .execute();
  return id;
}

/** The value, unless there is none or it has been erased. */
export async function readErasable<T>(
  store: Store,
  id: string | null,
  schema: z.ZodType<T>,
): Promise<T | undefined> {
  if (id === null) return undefined;
  const row = await store.selectFrom('erasables').select('value').where('id', '=', id).executeTakeFirst();
  return row && schema.parse(JSON.parse(row.value));
}
