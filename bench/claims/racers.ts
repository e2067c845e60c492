// `racers.js SETTINGS`: replicas in one process, each of which tries to write for its share of the identities.
import { RefusedError } from '../../src/guard/errors.ts';
import { Guard } from '../../src/guard/guard.ts';
import type { ServerAddress } from '../../src/guard/server.ts';

export interface Race {
  server: ServerAddress;
  /** For each replica, the first identity that it tries, and the step to the next. */
  replicas: { first: number; step: number }[];
  identities: number;
}

/** The identities that were written, and how many tries were refused for each reason. */
export interface RaceResult {
  written: number[];
  refused: Record<string, number>;
}

const { server, replicas, identities }: Race = JSON.parse(process.argv[2] ?? '');
// With no server, each try would wait out its lease, and a race whose benchmark has died would go on for hours.
process.on('disconnect', () => process.exit());
const result: RaceResult = { written: [], refused: {} };
await Promise.all(
  replicas.map(async ({ first, step }) => {
    const guard = new Guard({ agent: 'bot', server, onWarning() {} }, () => undefined);
    const send = guard.tool('send', ({ id }: { id: number }) => void result.written.push(id));
    for (let id = first; id < identities; id += step) {
      await send({ id }).catch((error: unknown) => {
        if (!(error instanceof RefusedError)) throw error;
        result.refused[error.refusal] = (result.refused[error.refusal] ?? 0) + 1;
      });
    }
    await guard.close();
  }),
);
process.send?.(result, () => process.disconnect());
