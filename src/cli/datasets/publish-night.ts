import type { Summary } from '../../datasets/nightly/summary.ts';
import { withApi } from '../api.ts';
import { tell } from '../output.ts';

/** Sends a night to the server that the other commands use, for the console's Nightly page. */
export async function publishNight(summary: Summary): Promise<void> {
  const { id } = await withApi((api) => api('POST nights', { body: summary }));
  tell(`The console shows this night at /nightly/${id}.`);
}
