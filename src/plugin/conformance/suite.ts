import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { valueOrThrow } from '../../config/problems.ts';
import type { Connector, Jobs } from '../connector.ts';
import { parseConnector } from '../definitions.ts';
import { outcomeOf } from '../failures.ts';
import type { Kind, Kinds } from '../kinds.ts';
import { declarationOf } from '../registry.ts';
import { validate } from '../schemas.ts';

const PATIENCE_MS = 60_000;

export interface ConformanceTest {
  name: string;
  /** Rejects if the plug-in does not conform. */
  run: () => Promise<void>;
}

export type Awaitable<T> = T | Promise<T>;

/** What each suite's `setUp` gives, afresh for each test. */
export interface ConnectorSetUp {
  connector: Connector;
  /** As `firebreak.yaml` would give them, without `type`. */
  settings: object;
  /** Where relative paths start. Default: the working folder. */
  root?: string;
}

export function suiteOf(tests: Record<string, ConformanceTest['run']>): ConformanceTest[] {
  return Object.entries(tests).map(([name, run]) => ({ name, run }));
}

/** Opens the connector as Firebreak would, with some settings changed. Its errors come through whole. */
export async function open<Job extends Kind>(
  kind: Job,
  { connector, settings, root = process.cwd() }: ConnectorSetUp,
  changes: object = {},
): Promise<Kinds[Job]> {
  valueOrThrow(parseConnector(connector, ['connector']));
  const typed = { ...settings, ...changes };
  const parsed = connector.settings
    ? valueOrThrow(await validate(connector.settings, typed, ['settings']))
    : typed;
  const jobs: Jobs = connector;
  const opener: Jobs[Job] = jobs[kind];
  assert.ok(opener, `The connector ${connector.type} has no \`${kind}\`.`);
  return opener(parsed, declarationOf('vendor', root));
}

export async function assertFails(work: () => Promise<unknown>): Promise<void> {
  await assert.rejects(
    async () => work(),
    (error) => outcomeOf(error) === 'failed',
    'It must throw a FailedError.',
  );
}

/** Reads until the answer is final, or patience ends. */
export async function settled<T>(read: () => Promise<T>, isFinal: (value: T) => boolean): Promise<T> {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(100)) {
    const value = await read();
    if (isFinal(value) || Date.now() > deadline) return value;
  }
}
