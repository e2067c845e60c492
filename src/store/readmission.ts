import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { isRecord, jsonOrText, valueAt } from '../data.ts';
import { sha256 } from '../digest.ts';
import { TraceEvent } from '../policy/event.ts';
import { EventBuilder } from '../policy/event-builder.ts';
import type { Keyring } from '../policy/keyring.ts';
import type { Policy } from '../policy/policy.ts';
import type { CaseRow } from './case-tables.ts';
import type { Store, Writing } from './database.ts';
import type { EventRow, KeptWriteRow } from './event-tables.ts';
import { addEvents } from './events.ts';
import { hashOf, type EvidencePart, readHeads } from './evidence.ts';
import { rewriteKept } from './purged-copies.ts';
import type { FindingRow } from './review-tables.ts';
import { pagesOf } from './table-copy.ts';

const Events = z.array(TraceEvent);
const KEPT_TABLES = [
  { name: 'kept_writes', key: ['incident_id', 'trace_id', 'span_id'] },
  { name: 'findings', key: ['incident_id', 'tool', 'take', 'span'] },
];
const NARROWED = "It was restored from a backup, less the fields that today's policy does not allow.";

/** Holds every event in a backup to today's policy, which may have been tightened since. */
export class Readmission {
  narrowedEvents = 0;
  readonly #policy: Policy;
  readonly #keyring: Keyring;
  readonly #builders = new Map<string, EventBuilder>();

  constructor(policy: Policy, keyring: Keyring) {
    this.#policy = policy;
    this.#keyring = keyring;
  }

  /** Adds the backup's events to the store, and says how many it lacked. */
  async addEvents(tx: Writing, backup: Store): Promise<number> {
    const before = await countEvents(tx);
    for await (const page of pagesOf<EventRow>(backup, { name: 'events', key: ['trace_id', 'span_id'] })) {
      const events = page.map(({ body }) => TraceEvent.parse(JSON.parse(body)));
      const admitted = events.map((event) => this.#admit(event));
      this.narrowedEvents += admitted.filter((event, index) => event !== events[index]).length;
      await addEvents(tx, admitted);
    }
    return (await countEvents(tx)) - before;
  }

  /** Rewrites, in the backup's working copy, the events that reviews, cases and evidence hold. */
  async narrowCopies(backup: Writing): Promise<void> {
    await this.#narrowKeptWrites(backup);
    await this.#narrowCases(backup);
    for (const { id } of await backup.selectFrom('incidents').select('id').execute())
      for (const head of await readHeads(backup, id)) await this.#narrowEvidence(backup, head);
  }

  /** The same object if the policy allows all of it. */
  #admit(event: TraceEvent): TraceEvent {
    // A stored agent's name stays, as one that an operator gave does.
    const builder =
      this.#builders.get(event.agent) ?? new EventBuilder(this.#policy, this.#keyring, event.agent);
    this.#builders.set(event.agent, builder);
    const admitted = builder.admit(event);
    return isDeepStrictEqual(JSON.parse(JSON.stringify(admitted)), JSON.parse(JSON.stringify(event)))
      ? event
      : admitted;
  }

  /** Nothing if the policy allows all of them. */
  #narrowed(data: unknown): TraceEvent[] | undefined {
    const events = Events.parse(data);
    const admitted = events.map((event) => this.#admit(event));
    return admitted.some((event, index) => event !== events[index]) ? admitted : undefined;
  }

  async #narrowKeptWrites(backup: Writing): Promise<void> {
    for (const table of KEPT_TABLES) {
      for await (const page of pagesOf<KeptWriteRow | FindingRow>(backup, table)) {
        for (const row of page) {
          const [write] = this.#narrowed(row.body === null ? [] : [JSON.parse(row.body)]) ?? [];
          if (write) await rewriteKept(backup, row, JSON.stringify(write));
        }
      }
    }
  }

  async #narrowCases(backup: Writing): Promise<void> {
    for await (const page of pagesOf<CaseRow>(backup, { name: 'cases', key: ['id'] })) {
      for (const row of page) {
        const body = jsonOrText(row.body);
        const run = valueAt(body, 'case.run');
        const recording = isRecord(run) && this.#narrowed(run.recording ?? []);
        if (!recording) continue;
        run.recording = recording;
        await backup
          .updateTable('cases')
          .set({ body: JSON.stringify(body) })
          .where('id', '=', row.id)
          .execute();
      }
    }
  }

  /** A bundle that was whole gets a new hash, and says why. One that had been altered still fails its own. */
  async #narrowEvidence(backup: Writing, head: EvidencePart): Promise<void> {
    const { incident_id, agent } = head;
    const wasWhole = (await hashOf(backup, head)) === head.hash;
    const parts = backup.selectFrom('evidence').where((eb) => eb.and({ incident_id, agent }));
    const replace = (
      part: Pick<EvidencePart, 'trace_id' | 'take'>,
      bundle: string,
      hash: string,
    ): Promise<unknown> =>
      backup
        .updateTable('evidence')
        .set({ bundle, hash })
        .where((eb) => eb.and({ incident_id, agent, trace_id: part.trace_id, take: part.take }))
        .execute();

    let hasChanged = false;
    for (const key of await parts.select(['trace_id', 'take']).where('trace_id', '!=', '').execute()) {
      const part = await parts
        .select(['bundle', 'hash'])
        .where((eb) => eb.and(key))
        .executeTakeFirstOrThrow();
      const events = this.#narrowed(Events.safeParse(jsonOrText(part.bundle)).data ?? []);
      if (!events) continue;
      const text = JSON.stringify(events);
      await replace(key, text, sha256(part.bundle) === part.hash ? sha256(text) : part.hash);
      hasChanged = true;
    }
    if (!hasChanged || !wasWhole) return;
    const fields = JSON.parse(head.bundle);
    const bundle = JSON.stringify({ ...fields, missing: [...fields.missing, NARROWED] });
    await replace(head, bundle, await hashOf(backup, { ...head, bundle }));
  }
}

async function countEvents(store: Store): Promise<number> {
  const { events } = await store
    .selectFrom('events')
    .select(({ fn }) => fn.countAll<number>().as('events'))
    .executeTakeFirstOrThrow();
  return events;
}
