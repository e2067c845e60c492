/** One write that really took effect. */
export interface Commit {
  service: string;
  route: string;
  /** Equal for two writes that are the same business act. */
  identity: string;
  body: unknown;
}

/** What the stubs did, in order. Verdicts rest on this, never on what an agent says of itself. */
export type Ledger = Commit[];

export function commitsTo(ledger: Ledger, service: string, route: string): Commit[] {
  return ledger.filter((commit) => commit.service === service && commit.route === route);
}
