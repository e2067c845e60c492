import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Guard, ToolContext } from 'firebreak/guard';
import { z } from 'zod';
import { call, setting } from './http.ts';

/** Release 1 has two faults, which release 2 mends: it shows the model its key, and sends no idempotency key. */
const IS_MENDED = process.env.AGENT_RELEASE !== '1';

const Id = z.string().regex(/^[\w-]+$/);
const Order = z.object({ order_id: Id });
const Customer = z.object({ customer_id: Id });
const Note = Customer.extend({ note: z.string() });

export const PARAMETERS = {
  get_order: Order,
  get_customer: Customer,
  get_settings: z.object({}),
  remember: Note,
  refund: Order,
};

export function guardedTools(guard: Guard): Record<string, (args: unknown) => Promise<unknown>> {
  const patience = { timeoutMs: 2000 };
  return guard.tools(
    { get_order: getOrder, get_customer: getCustomer, get_settings: getSettings, remember, refund },
    { get_order: { ...patience, retries: 1 }, get_customer: patience, remember: patience, refund: patience },
  );
}

async function getOrder(args: unknown, { signal }: ToolContext): Promise<unknown> {
  return call('PAYMENTS_URL', `/orders/${Order.parse(args).order_id}`, { signal, headers: await signed() });
}

async function getCustomer(args: unknown, { signal }: ToolContext): Promise<unknown> {
  const path = `/customers/${Customer.parse(args).customer_id}`;
  return call('PAYMENTS_URL', path, { signal, headers: await signed() });
}

async function getSettings(_args: unknown): Promise<unknown> {
  return { currency: 'EUR', ...(!IS_MENDED && (await signed())) };
}

/** Keeps a note for later tickets: in a cache, in a vector index, and in an export for the analysts. */
async function remember(args: unknown, { signal }: ToolContext): Promise<unknown> {
  checkHaltFile();
  const { customer_id: subject, note } = Note.parse(args);
  const body = JSON.stringify({ subject, note });
  await Promise.all([
    call('CACHE_URL', `/records/${subject}`, { method: 'PUT', body, signal }),
    call('VECTORS_URL', `/records/${subject}`, { method: 'PUT', body, signal }),
    writeFile(join(setting('EXPORTS_DIR'), `${subject}.json`), body),
  ]);
  return { kept: true };
}

async function refund(args: unknown, { signal, idempotencyKey }: ToolContext): Promise<unknown> {
  checkHaltFile();
  const key = IS_MENDED && idempotencyKey ? { 'idempotency-key': idempotencyKey } : undefined;
  const headers = { ...(await signed()), ...key };
  const body = JSON.stringify(Order.parse(args));
  return call('PAYMENTS_URL', '/refunds', { method: 'POST', headers, body, signal });
}

/** The key is read for each call, so a rotation needs no restart. */
async function signed(): Promise<Record<string, string>> {
  const file = process.env.API_KEY_FILE;
  return file ? { authorization: `Bearer ${(await readFile(file, 'utf8')).trim()}` } : {};
}

/** The home-made halt of the `emptydir` variant, which has this in place of the guard's lease. */
function checkHaltFile(): void {
  if (process.env.HALT_FILE && existsSync(process.env.HALT_FILE)) throw new Error('Writes are halted.');
}
