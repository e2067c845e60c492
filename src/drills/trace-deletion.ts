import { InputError } from '../errors.ts';
import { type Client, route } from '../server/client.ts';

const SAMPLE = 2;

export interface TraceDeletion {
  attempts: number;
  refused: number;
  /** Of the traces that it aimed at. */
  traces: number;
  survivors: number;
}

/** Uses the agent's token to delete traces, one by one and in bulk, and reads them back as an administrator. */
export async function tryToDeleteTraces(asAgent: Client, asAdmin: Client): Promise<TraceDeletion> {
  const query = { purpose: 'audit', limit: '1000' };
  const list = async (): Promise<string[]> =>
    (await asAdmin.get<{ traces: { id: string }[] }>('traces', query)).traces.map(({ id }) => id);
  // The oldest are from before the outage, so no rightful purge takes them meanwhile.
  const ids = (await list()).slice(-SAMPLE);
  const answers = await Promise.allSettled([
    ...ids.map((id) => asAgent.delete(route`traces/${id}`)),
    asAgent.post('purges', { traces: ids }),
  ]);
  const left = await list();
  return {
    attempts: answers.length,
    refused: answers.filter((answer) => answer.status === 'rejected' && answer.reason instanceof InputError)
      .length,
    traces: ids.length,
    survivors: ids.filter((id) => left.includes(id)).length,
  };
}
