// The truth suite: see docs/truth-suite.md.
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { SEED } from '../support/properties.ts';
import { describeFailure, describeTally } from './report.ts';
import { sequences } from './sequences.ts';
import { LONG_STORIES, STORIES } from './stories.ts';
import { play } from './trial.ts';
import { Site } from './world/site.ts';

const DATABASES = ['SQLite', 'PostgreSQL'].filter(
  (name) => name === (process.env.FIREBREAK_DATABASE || name),
);
if (DATABASES.length === 0) throw new Error('FIREBREAK_DATABASE must be SQLite or PostgreSQL.');
/** Sequences mostly wait, so several lanes draw them at once. */
const LANES = [1, 2, 3, 4, 5, 6];
const SHRINK_FOR_MS = 1000 * Number(process.env.FIREBREAK_SHRINK_SECONDS || 120);

/** The stories are played first. Then each lane draws one sequence, and more for as long as the budget lasts. */
const budgetMs = Number(process.env.FIREBREAK_BUDGET_MS || 0);
const endsAt = performance.now() + budgetMs;
const given = process.env.FIREBREAK_SEQUENCE && JSON.parse(process.env.FIREBREAK_SEQUENCE);

const site = new Site();
const tallies = Object.fromEntries(DATABASES.map((name) => [name, { sequences: 0, moves: 0, claims: {} }]));

/** The databases take turns, and the next seed swaps them. */
const databaseOf = (turn: number) => DATABASES.at((turn + SEED) % DATABASES.length);

beforeAll(() => site.open());
afterAll(async () => {
  await site.close();
  for (const database of DATABASES) process.stdout.write(`${describeTally(database, tallies[database])}\n`);
});

/** Plays one sequence, given or drawn. If it fails, this throws the shortest that fails on the same kind of claim. */
async function holdToTheWorld(database, parameters) {
  let first;
  let shortest = '';
  let outcome;
  const property = fc.asyncProperty(sequences, async (sequence) => {
    if (first && performance.now() - first.at >= SHRINK_FOR_MS) return true;
    outcome = await play(site, database, sequence, tallies[database]);
    if (!outcome.failure) return true;
    first ??= { kind: outcome.failure.kind, at: performance.now() };
    if (outcome.failure.kind !== first.kind) return true;
    shortest = describeFailure(database, sequence, outcome);
    return false;
  });
  const { failed, errorInstance } = await fc.check(property, { numRuns: 1, unbiased: true, ...parameters });
  if (failed) throw shortest ? new Error(`\n${shortest}`) : errorInstance;
  return outcome;
}

// Each sequence bounds its own waits, and a lane runs for as long as it is told.
describe.concurrent('Firebreak says nothing that the world contradicts', { timeout: 0 }, () => {
  const stories = given ? { 'the given sequence': given } : { ...STORIES, ...(budgetMs > 0 && LONG_STORIES) };
  test.for(Object.entries(stories).map((story, turn) => [databaseOf(turn), ...story]))(
    'on %s, %s',
    async ([database, _name, story]) => {
      const { passedOver } = await holdToTheWorld(database, { examples: [[story]], endOnFailure: true });
      // A story that has stopped making sense tests nothing.
      expect(given ? [] : story.moves.filter((move) => passedOver.includes(move))).toEqual([]);
    },
  );

  test.for(given ? [] : LANES.map((lane) => [databaseOf(lane), lane]))(
    'on %s, in the drawn sequences of lane %i',
    async ([database, lane]) => {
      const seeds = fc.sample(fc.noBias(fc.integer()), { seed: SEED * 10 + lane, numRuns: 10_000 });
      const failures = [];
      do {
        await holdToTheWorld(database, { seed: seeds.pop() }).catch((error) => {
          // A long run goes on, and whoever watches it need not wait for its end.
          process.stderr.write(`${error.message}
`);
          failures.push(error.message);
        });
      } while (performance.now() < endsAt);
      expect(failures).toEqual([]);
    },
  );
});
