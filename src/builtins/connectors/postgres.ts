import type { Client } from 'pg';
import { errorCode, InputError, NoAnswerError } from '../../errors.ts';
import { declared } from '../../names.ts';
import { TIMEOUT_MS } from '../../plugin/http.ts';

const STATEMENT_TIMEOUT_MS = 60_000;

/** By SQLSTATE. PostgreSQL's own messages may quote a row. */
const REFUSALS: Record<string, string> = {
  '28P01': 'its user or password is wrong',
  '28000': 'its user may not log in',
  '3D000': 'it has no such database',
  '42P01': 'it has no such table',
  '42703': 'the table has no such column',
  '42501': 'its user lacks a right, or row security hides rows from that user',
  '23503': 'another table refers to the rows',
  '25006': 'it is read-only',
};

export class LoginRefusedError extends InputError {
  override readonly name = 'LoginRefusedError';
}

/** Lends out one connection. A refusal is an InputError, and anything else a NoAnswerError. */
export async function withPostgres<T>(
  who: string,
  url: string,
  use: (client: Client) => Promise<T>,
): Promise<T> {
  const { Client } = await import('pg');
  const client = new Client({
    connectionString: url,
    connectionTimeoutMillis: TIMEOUT_MS,
    query_timeout: STATEMENT_TIMEOUT_MS,
  });
  // A broken connection also fails the query that is under way, which is where it is reported.
  client.on('error', () => {});
  try {
    await client.connect();
    return await use(client);
  } catch (error) {
    if (error instanceof InputError) throw error;
    const code = errorCode(error) ?? '';
    // These classes are faults in the data, the login or the statement, which a retry would meet again.
    if (!/^(22|23|25|28|3D|3F|42|P0)/.test(code)) throw new NoAnswerError(`${who} did not answer.`);
    const message = `${who} refused: ${declared(REFUSALS, code) ?? `SQLSTATE ${code}`}. Check its settings.`;
    throw code.startsWith('28') ? new LoginRefusedError(message) : new InputError(message);
  } finally {
    await client.end();
  }
}
