import { collectDefaultMetrics, Counter, Gauge, Registry } from 'prom-client';
import { groupBy } from '../batches.ts';
import { type NewRepeats, repeatsWithoutEnd } from '../effects/new-repeats.ts';
import { CERTAINTIES } from '../effects/repeats.ts';
import { judgingOf } from '../effects/stored-repeats.ts';
import { safeMessage } from '../errors.ts';
import { knownAgents } from '../halts/agents.ts';
import { liveReplicas } from '../halts/replicas.ts';
import { givenUp } from '../incidents/delivery.ts';
import type { Services } from '../incidents/services.ts';
import { listIncidents } from '../incidents/views.ts';
import { PSEUDONYM } from '../policy/keyring.ts';
import { declared } from '../names.ts';
import type { Policy } from '../policy/policy.ts';
import { UNDECLARED } from '../policy/lookup.ts';
import { write } from '../store/database.ts';
import { readAwaited } from '../store/open-writes.ts';
import { countNewRepeats } from '../store/reconciliations.ts';
import { countUnsettled } from '../store/unsettled-claims.ts';
import { readHalts } from '../store/halts.ts';

const MAX_OPEN_INCIDENTS = 100_000;

/** Made at the first scrape, so that a command which serves nothing watches no event loop. */
let processRegistry: Registry | undefined;

/** What `/metrics` shows. It takes no token, so a label holds a declared name, and never a pseudonym or typed text. */
export class Metrics {
  readonly #registry = new Registry();
  readonly #repeatedWrites = new Counter({
    name: 'firebreak_repeated_writes_total',
    help: 'Writes that did, or may have done, what an earlier write of the same job had.',
    labelNames: ['agent', 'tool', 'source', 'certainty'],
    registers: [this.#registry],
  });
  readonly #requests = new Counter({
    name: 'firebreak_http_requests_total',
    help: 'Requests that this server answered, by the pattern of their route.',
    labelNames: ['route', 'status'],
    registers: [this.#registry],
  });

  readonly #reconciled = new Map<string, number>();
  #workerUrl: string | undefined;

  constructor({ agents, tools }: Policy) {
    // Prometheus sees no increase in a series that begins at 1.
    for (const agent of Object.keys(agents)) {
      for (const [tool, { effect }] of Object.entries(tools)) {
        if (effect !== 'write') continue;
        for (const certainty of CERTAINTIES)
          this.#repeatedWrites.inc({ agent, tool, source: 'live', certainty }, 0);
      }
    }
  }

  countRepeats(repeats: readonly NewRepeats[]): void {
    const shown = (name: string): string => (PSEUDONYM.test(name) ? UNDECLARED : name);
    for (const { agent, tool, source, certainty, count } of repeats)
      this.#repeatedWrites.inc({ agent: shown(agent), tool: shown(tool), source, certainty }, count);
  }

  /** A worker may have reconciled, so the repeats that only the services' records show are read from the store. */
  async #countReconciled({ store }: Services): Promise<void> {
    for (const { agent, tool, count } of await countNewRepeats(store)) {
      const key = `${agent} ${tool}`;
      const more = count - (this.#reconciled.get(key) ?? 0);
      if (more > 0) this.#repeatedWrites.inc({ agent, tool, source: 'records', certainty: 'certain' }, more);
      this.#reconciled.set(key, count);
    }
  }

  /** A pod that is killed during a write sends no event to say so, so each scrape looks for such writes. */
  async #countAbandoned(services: Services): Promise<void> {
    const { store } = services;
    for (const [agent, writes] of groupBy(await readAwaited(store), (row) => row.agent)) {
      for (const row of await givenUp(services, agent, writes))
        this.countRepeats(await write(store, (tx) => repeatsWithoutEnd(tx, judgingOf(services), row)));
    }
  }

  readonly countRequest = (route: string, status: number): void => this.#requests.inc({ route, status });

  /** Has each scrape carry the metrics of this process's own worker. */
  include(workerUrl: string): void {
    this.#workerUrl = workerUrl;
  }

  async ofWorker(): Promise<string> {
    return this.#workerUrl ? (await fetch(this.#workerUrl)).text() : '';
  }

  /** One scrape. While the store is down its gauges are left out, since a stale or zero one would mislead. */
  async gather(services: Services & { checkHealth(): Promise<void> }): Promise<Registry> {
    if (!processRegistry) collectDefaultMetrics({ register: (processRegistry = new Registry()) });
    const stored = await this.#countAbandoned(services)
      .then(() => this.#countReconciled(services))
      .then(() => Promise.all([incidentGauges(services), agentGauges(services)]))
      .catch((error: unknown) =>
        services.log.error(`A scrape could not read the store. ${safeMessage(error)}`),
      );
    const storeUp = gauge('store_up', 'Whether the store answered this scrape, and has room for a write.');
    const isHealthy = await services.checkHealth().then(
      () => true,
      () => false,
    );
    storeUp.set(stored && isHealthy ? 1 : 0);

    const scrape = Registry.merge([this.#registry, processRegistry]);
    for (const metric of [storeUp, ...(stored?.flat() ?? [])]) scrape.registerMetric(metric);
    return scrape;
  }
}

async function incidentGauges({ project, store }: Services): Promise<Gauge[]> {
  const open = gauge('incidents_open', 'Incidents that are open.');
  const waiting = gauge('steps_waiting', 'Steps that need a person: waiting, unknown or failed.', 'team');
  const longest = gauge('steps_longest_wait_seconds', 'How long the oldest of those has needed one.', 'team');

  const incidents = await listIncidents(store, MAX_OPEN_INCIDENTS, 'open');
  open.set(incidents.length);
  const { teams } = project.config;
  const now = Date.now();
  for (const team of [...Object.keys(teams), UNDECLARED]) {
    const waits = incidents
      .flatMap((incident) => incident.waiting)
      .filter(({ owner }) => labelOf(teams, owner) === team)
      .map(({ askedAt }) => (now - (askedAt ?? now)) / 1000);
    waiting.set({ team }, waits.length);
    longest.set(
      { team },
      waits.reduce((a, b) => Math.max(a, b), 0),
    );
  }
  return [open, waiting, longest];
}

async function agentGauges(services: Services): Promise<Gauge[]> {
  const halted = gauge('agents_halted', 'Agents that have a halt.', 'agent');
  const live = gauge('replicas_live', 'Replicas that hold a lease.', 'agent');
  const expected = gauge('replicas_expected', 'The `replicas` of firebreak.yaml.', 'agent');
  const unsettled = gauge(
    'unsettled_claims',
    'Writes under once that wait for a person to say whether they happened.',
    'agent',
  );

  const { project, leases } = services;
  const { agents } = project.config;
  for (const [agent, { replicas }] of Object.entries(agents)) expected.set({ agent }, replicas);
  for (const name of await knownAgents(services)) {
    const agent = labelOf(agents, name);
    const [halts, replicas] = await Promise.all([readHalts(leases, name), liveReplicas(services, name)]);
    halted.inc({ agent }, halts.length > 0 ? 1 : 0);
    live.inc({ agent }, replicas.length);
    unsettled.inc({ agent }, await countUnsettled(leases, name));
  }
  return [halted, live, expected, unsettled];
}

function gauge(name: string, help: string, ...labelNames: string[]): Gauge {
  return new Gauge({ name: `firebreak_${name}`, help, labelNames, registers: [] });
}

function labelOf(table: Readonly<Record<string, object>>, name: string): string {
  return declared(table, name) ? name : UNDECLARED;
}
