import { claimIdOf, TRACE_PREFIX_DIGITS } from '../../policy/claim.ts';
import type { TraceEvent } from '../../policy/event.ts';
import type { ProjectedCall } from '../../policy/event-builder.ts';
import type { Pseudonymizer } from '../../policy/keyring.ts';
import type { Attempt } from '../attempt.ts';
import type { Claims, Self } from './claims.ts';
import { FolderClaims } from './folder-claims.ts';
import type { ServerClaims } from './server-claims.ts';
import { limitTerms, onceTerms, type Terms, type Unclaimable } from './terms.ts';
import { Ticket } from './ticket.ts';

interface Settings {
  self: Self;
  keyring: Pseudonymizer;
  server: ServerClaims | undefined;
  /** Where claims are kept if there is neither a server nor `FIREBREAK_CLAIMS`. */
  folder: string;
  /** Whether the whole guard only observes. */
  isObserving: boolean;
  waitMs: number;
  warn: (message: string) => void;
}

/** The guard's side of `once` and `limit`. */
export class Claimant {
  readonly #settings: Settings;

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  /** What an attempt has to claim, if anything. It is read at once, since the agent may change the arguments. */
  termsOf(
    { rules: { name: tool, tool: policy }, args: { values: kept } }: ProjectedCall,
    { call: { args }, idempotencyKey }: Attempt<unknown>,
    workId: string | undefined,
  ): Terms | Unclaimable | undefined {
    if (!policy?.once && !policy?.limit) return undefined;
    const { self, keyring, isObserving, warn } = this.#settings;
    const observes = (key: 'once' | 'limit'): boolean =>
      isObserving || policy.observe === true || policy.observe === key;
    const write = { agent: self.agent, tool, policy, args, kept, workId, idempotencyKey };
    if (policy.once === 'job' && workId === undefined)
      warn(`${tool} has \`once: job\` and was called with no \`workId\`. All such calls count as one job.`);

    const once = policy.once ? onceTerms(write, keyring, observes('once')) : undefined;
    if (policy.once && !once) {
      warn(`A call of ${tool} lacks an identity field, and \`once\` refuses such a call.`);
      if (!observes('once')) return 'repeat';
    }
    const limit = policy.limit && limitTerms(write, observes('limit'));
    if (policy.limit && !limit) {
      warn(`A call of ${tool} has no number for its \`limit\` to add up, and \`limit\` refuses such a call.`);
      if (!observes('limit')) return 'limit';
    }
    return once || limit ? { tool, once, limit } : undefined;
  }

  ticketFor(span: Pick<TraceEvent, 'trace_id' | 'span_id'>, terms: Terms): Ticket {
    const { waitMs, warn } = this.#settings;
    const request = { id: claimIdOf(span), trace: span.trace_id.slice(0, TRACE_PREFIX_DIGITS), ...terms };
    return new Ticket(this.#claims(), request, waitMs, warn);
  }

  /** Gives up on the claims that wait for the server, and asks for no more. */
  stopWaiting(): void {
    this.#settings.server?.stopWaiting();
  }

  /** One last try at delivering the outcomes that are left. */
  async close(): Promise<void> {
    await this.#settings.server?.close();
  }

  /** The variable is read for each claim, since one guard may serve every run of a search in its process. */
  #claims(): Claims {
    const { self, server, folder, warn } = this.#settings;
    if (server) return server;
    const named = process.env.FIREBREAK_CLAIMS;
    if (!named)
      warn(
        'There is no server, so `once` and `limit` hold only for the processes that share .firebreak/claims. Set FIREBREAK_URL and FIREBREAK_TOKEN.',
      );
    return new FolderClaims(named || folder, self, warn);
  }
}
