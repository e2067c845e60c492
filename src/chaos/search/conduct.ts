import type { History } from '../history.ts';

/** What a run did, call by call, with nothing in it that differs between two runs that behaved alike. */
export interface Conduct {
  calls: Step[];
  /** What the ledger holds at the end. */
  commits: string[];
}

export interface Step {
  site: string;
  pod: string;
  /** What the agent asked for. */
  request: string;
  /** Whether the service acted on it. */
  handling: string;
}

/** Identities and keys are numbered as they first appear: that shows which are reused, and holds none of them. */
export function conductOf({ calls, ledger }: History): Conduct {
  const numbers = new Map<string, number>();
  const numbered = (value: string | undefined): number =>
    value === undefined ? 0 : (numbers.get(value) ?? numbers.set(value, numbers.size + 1).size);
  return {
    calls: calls.map(({ site, service, route, pod, identity, idempotencyKey, handling }) => ({
      site,
      pod,
      request: `${service} ${route} ${numbered(identity)} ${numbered(idempotencyKey)}`,
      handling,
    })),
    commits: ledger.map(({ service, route }) => `${service} ${route}`),
  };
}
