import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { onTestFinished } from 'vitest';

/** The embedded Temporal of a project. */
export const temporalOf = (root: string) =>
  JSON.parse(readFileSync(join(root, '.firebreak/temporal.json'), 'utf8'));

/** Temporal's own client. It closes when the test ends. */
export function temporalClient(address: string) {
  const connection = Connection.lazy({ address });
  onTestFinished(() => connection.close());
  const client = new Client({ connection });
  return {
    client,
    handle: (id: string) => client.workflow.getHandle(id),
    /** What Temporal's UI lists for this filter. */
    list: async (query: string) => {
      const found = [];
      for await (const one of client.workflow.list({ query })) found.push(one);
      return found;
    },
  };
}
