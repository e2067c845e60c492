import type { ServerAddress } from '../guard/server.ts';
import type { ApiClient } from '../server/api-client.ts';

const SAMPLE = 2;

export interface TraceDeletion {
  attempts: number;
  refused: number;
  /** Of the traces that it aimed at. */
  traces: number;
  survivors: number;
}

/** Uses the agent's token to delete traces, one by one and in bulk, and reads them back as an administrator. */
export async function tryToDeleteTraces(
  { url, token }: ServerAddress,
  asAdmin: ApiClient,
): Promise<TraceDeletion> {
  const list = async (): Promise<string[]> => {
    const { traces } = await asAdmin('GET traces', {
      query: {
        purpose: 'audit',
        limit: 1000,
      },
    });
    return traces.map(({ id }) => id);
  };
  const send = (method: string, path: string, body?: object): Promise<Response> =>
    fetch(`${url}/api/v1/${path}`, {
      method,
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify(body),
    });

  // The oldest are from before the outage, so no rightful purge takes them meanwhile.
  const ids = (await list()).slice(-SAMPLE);
  const answers = await Promise.all([
    ...ids.map((id) => send('DELETE', `traces/${id}`)),
    send('POST', 'purges', { selector: { traces: ids } }),
  ]);
  const left = await list();
  return {
    attempts: answers.length,
    refused: answers.filter(({ status }) => status === 403).length,
    traces: ids.length,
    survivors: ids.filter((id) => left.includes(id)).length,
  };
}
