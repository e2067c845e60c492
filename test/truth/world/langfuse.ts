import { langfuseTraces } from '../../../stubs/langfuse.ts';
import { Service } from '../../../stubs/service.ts';

/** A Langfuse that, like the real one, ingests late and deletes later than it says. */
export class Langfuse {
  readonly #stub = langfuseTraces('stub-key', 'stub-key');
  readonly #service = new Service('langfuse', this.#stub, []);
  readonly #now;
  #inbox = [];

  constructor(now: () => number) {
    this.#now = now;
  }

  add(observation, lateByMs: number) {
    this.#inbox.push({ observation, dueAt: this.#now() + lateByMs });
  }

  /** A trace that is not yet ingested is there all the same. */
  has(traceId: string) {
    const observations = [...this.#stub.observations, ...this.#inbox.map(({ observation }) => observation)];
    return observations.some((observation) => observation.traceId === traceId);
  }

  async answer(request) {
    const now = this.#now();
    for (const { observation, dueAt } of this.#inbox)
      if (dueAt <= now) this.#stub.observations.push(observation);
    this.#inbox = this.#inbox.filter(({ dueAt }) => dueAt > now);
    const { reply } = await this.#service.match(request).begin()();
    if (request.method === 'GET') this.#stub.carryOutDeletions();
    return reply;
  }
}
