import { setImmediate as nextTurn } from 'node:timers/promises';
import { groupBy } from '../batches.ts';
import type { ClaimAnswer, ClaimMessage } from '../policy/claim.ts';
import { type Circumstances, type Claim, decide, type Usage, usageOf } from '../policy/claim-rule.ts';
import { stops } from '../policy/halt.ts';
import { type Keyring, markOf } from '../policy/keyring.ts';
import { findClaims, putClaims, readUsage, writeClaims } from '../store/claims.ts';
import { readHalts } from '../store/halts.ts';
import type { LeaseStore, LeaseWriting } from '../store/leases.ts';
import { addTrip, readTrips } from '../store/trips.ts';

/** The most claims and outcomes that share a commit, unless one message has more. Leases get their turn in between. */
const MAX_BATCH_ROWS = 100;

interface Asked {
  message: ClaimMessage;
  answer: ClaimAnswer;
  resolve(answer: ClaimAnswer): void;
  reject(error: unknown): void;
}

/** Answers guards' claims. Each is stored before it is answered, and those that arrive together share one commit. */
export class ClaimDesk {
  readonly #leases: LeaseStore;
  readonly #keyring: Keyring;
  readonly #waiting: Asked[] = [];
  #isWorking = false;

  constructor(leases: LeaseStore, keyring: Keyring) {
    this.#leases = leases;
    this.#keyring = keyring;
  }

  answer(message: ClaimMessage): Promise<ClaimAnswer> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ message, answer: {}, resolve, reject });
      if (!this.#isWorking) void this.#work();
    });
  }

  /** One batch at a time, so that claims never take more than one of the connections that leases need. */
  async #work(): Promise<void> {
    this.#isWorking = true;
    while (this.#waiting.length > 0) {
      await nextTurn();
      const batch = this.#nextBatch();
      const byAgent = groupBy(batch, ({ message }) => message.agent);
      try {
        await writeClaims(this.#leases, [...byAgent.keys()], async (tx) => {
          for (const [agent, asked] of byAgent) await this.#decideAll(tx, agent, asked);
        });
        for (const asked of batch) asked.resolve(asked.answer);
      } catch (error) {
        for (const asked of batch) asked.reject(error);
      }
    }
    this.#isWorking = false;
  }

  #nextBatch(): Asked[] {
    let rows = 0;
    const last = this.#waiting.findIndex(
      ({ message }) => (rows += 1 + message.outcomes.length) >= MAX_BATCH_ROWS,
    );
    return this.#waiting.splice(0, last < 0 ? this.#waiting.length : last + 1);
  }

  async #decideAll(tx: LeaseWriting, agent: string, batch: readonly Asked[]): Promise<void> {
    const now = Date.now();
    const requests = batch.flatMap(({ message }) => message.claim ?? []);
    const keyed = (identity: string): string[] => this.#keyring.allPseudonyms(identity).map(markOf);
    const found = await findClaims(
      tx,
      agent,
      [...requests, ...batch.flatMap(({ message }) => message.outcomes)].map(({ id }) => id),
      requests.flatMap(({ once }) => (once ? keyed(once.identity) : [])),
    );

    const usage = new Map<string, Usage>();
    for (const { tool, limit } of requests) {
      for (const since of limit?.caps.map(({ perMs }) => now - perMs) ?? []) {
        if (usage.has(`${since} ${tool}`)) continue;
        const [all, given] = [await readUsage(tx, agent, tool, since), usageOf(found, tool, since)];
        usage.set(`${since} ${tool}`, { calls: all.calls - given.calls, sum: all.sum - given.sum });
      }
    }
    const trips = usage.size > 0 ? await readTrips(tx) : [];
    const tripped = new Set(
      trips.filter((trip) => trip.agent === agent && !trip.is_halted).map(({ tool }) => tool),
    );
    const circumstances: Circumstances = {
      now,
      keyed,
      usedElsewhere: (tool, since) => usage.get(`${since} ${tool}`) ?? { calls: 0, sum: 0 },
      isTripped: (tool) => tripped.has(tool),
    };

    const known = new Map(found.map((claim) => [claim.id, claim]));
    const changed = new Map<string, Claim>();
    for (const asked of batch) {
      const decision = decide([...known.values()], asked.message, circumstances);
      for (const claim of decision.changed)
        for (const claims of [known, changed]) claims.set(claim.id, claim);
      asked.answer = decision.answer;
      const tool = decision.answer.refusal === 'limit' ? asked.message.claim?.tool : undefined;
      if (tool === undefined || tripped.has(tool)) continue;
      tripped.add(tool);
      if (!(await isHalted(tx, agent, tool))) await addTrip(tx, { agent, tool, tripped_at: now });
    }
    await putClaims(tx, [...changed.values()]);
  }
}

/** A claim that was on its way when the tool was halted raises no second alarm. */
async function isHalted(tx: LeaseWriting, agent: string, name: string): Promise<boolean> {
  return (await readHalts(tx, agent)).some(({ scope }) =>
    stops(scope, { kind: 'tool', name, effect: 'write' }),
  );
}
