import { Counter, Registry } from 'prom-client';
import type { TraceEvent } from '../policy/event.ts';
import { PSEUDONYM } from '../policy/keyring.ts';
import type { Policy } from '../policy/policy.ts';
import { UNDECLARED } from '../policy/rulebook.ts';

/** What `/metrics` shows. A label holds a declared name, and never a pseudonym. */
export class Metrics {
  readonly registry = new Registry();
  readonly #repeatedWrites = new Counter({
    name: 'firebreak_repeated_writes_total',
    help: 'Successful writes whose identity had already succeeded in the same trace or job.',
    labelNames: ['agent', 'tool', 'source'],
    registers: [this.registry],
  });

  constructor({ agents, tools }: Policy) {
    // Prometheus sees no increase in a series that begins at 1.
    for (const agent of Object.keys(agents)) {
      for (const [tool, { effect }] of Object.entries(tools)) {
        if (effect === 'write') this.#repeatedWrites.inc({ agent, tool, source: 'live' }, 0);
      }
    }
  }

  /** @param source `import` is history from a file, which should wake nobody. */
  countRepeats(writes: readonly TraceEvent[], source: 'live' | 'import'): void {
    const shown = (name: string): string => (PSEUDONYM.test(name) ? UNDECLARED : name);
    for (const { agent, name } of writes)
      this.#repeatedWrites.inc({ agent: shown(agent), tool: shown(name), source });
  }
}
