import { Agent, request } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { tell } from '../src/cli/output.ts';
import { LeaseGrant } from '../src/policy/halt.ts';
import type { Figure } from './figure.ts';
import { withProject } from './project.ts';
import { residentMb, serve, type Served } from './served.ts';

const FLEETS = [2500, 3750, 5000, 7500, 10_000];
const JOINS_PER_SECOND = 1000;
/** Four leases. */
const HELD_FOR_MS = 20_000;

/** How many replicas one server holds with no lapse. They speak the protocol over `node:http`, which is light. */
export function measure(): Promise<Figure[]> {
  return withProject({ agents: { fleet: {} } }, async (project) => {
    const served = await serve(project);
    const fleet = new Fleet(served);
    try {
      let held = { size: 0, memoryMb: 0, spareMs: 0 };
      for (const size of FLEETS) {
        await fleet.growTo(size);
        await sleep(HELD_FOR_MS);
        tell(`  ${size} replicas: ${Math.round(fleet.spareMs)} ms to spare`);
        if (fleet.spareMs <= 0) break;
        held = { size, memoryMb: await residentMb(served.pid), spareMs: fleet.spareMs };
      }
      return [
        { name: 'replicas held with no lapse', unit: 'replicas', value: held.size, target: '5,000' },
        { name: 'the least that was left of a 5 s lease at its renewal', unit: 'ms', value: held.spareMs },
        { name: "the server's memory then", unit: 'MB', value: held.memoryMb },
      ];
    } finally {
      fleet.stop();
      await served.stop();
    }
  });
}

class Fleet {
  /** The least that was ever left of a lease when the next one came. Below zero, one lapsed. */
  spareMs = Infinity;
  readonly #served: Served;
  readonly #agent = new Agent({ keepAlive: true, maxFreeSockets: Infinity });
  #size = 0;
  #isStopped = false;

  constructor(served: Served) {
    this.#served = served;
  }

  async growTo(size: number): Promise<void> {
    while (this.#size < size) {
      this.#hold(`r-${++this.#size}`).catch(() => (this.spareMs = -Infinity));
      if (this.#size % 10 === 0) await sleep(10_000 / JOINS_PER_SECOND);
    }
  }

  stop(): void {
    this.#isStopped = true;
    this.#agent.destroy();
  }

  async #hold(replica: string): Promise<void> {
    const capture = { keyId: null, undeliveredForMs: null, lost: 0 };
    for (let epoch: number | null = null, expiresAt = Infinity; !this.#isStopped;) {
      const askedAt = performance.now();
      const grant = LeaseGrant.parse(await this.#post({ agent: 'fleet', replica, epoch, capture }));
      this.spareMs = Math.min(this.spareMs, expiresAt - performance.now());
      [epoch, expiresAt] = [grant.epoch, askedAt + grant.leaseMs];
    }
  }

  #post(body: object): Promise<unknown> {
    const { url, token } = this.#served;
    const options = { agent: this.#agent, method: 'POST', headers: { authorization: `Bearer ${token}` } };
    return new Promise((resolve, reject) => {
      request(`${url}/api/v1/leases`, options, (response) => resolve(json(response)))
        .on('error', reject)
        .end(JSON.stringify(body));
    });
  }
}
