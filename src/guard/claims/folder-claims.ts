import { randomBytes } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../digest.ts';
import { errorCode } from '../../errors.ts';
import type { ClaimAnswer, ClaimMessage, ClaimRequest, ClaimOutcome } from '../../policy/claim.ts';
import { type Claim, decide, UNUSED } from '../../policy/claim-rule.ts';
import type { Claims, Self } from './claims.ts';

const EDITION = /^(\d+)\.json$/;
const MAX_TRIES = 1000;

/** All of one agent's claims at one moment. */
interface Edition {
  salt: string;
  claims: Claim[];
}

/**
 * Claims in a folder, for a search or for one machine. A pod may be killed or frozen at any point, so there is no
 * lock: a change is the next numbered edition, and a link, which only one process can make, publishes it whole.
 * It is synchronous, so that it takes no time on a search's virtual clock.
 */
export class FolderClaims implements Claims {
  readonly #folder: string;
  readonly #self: Self;
  readonly #warn: (message: string) => void;

  constructor(root: string, self: Self, warn: (message: string) => void) {
    this.#folder = join(root, self.agent);
    this.#self = self;
    this.#warn = warn;
  }

  async claim(claim: ClaimRequest): Promise<ClaimAnswer | undefined> {
    return this.#apply({ ...this.#self, outcomes: [], claim });
  }

  async report({ id, tool }: ClaimRequest, outcome: ClaimOutcome): Promise<void> {
    this.#apply({ ...this.#self, outcomes: [{ id, tool, outcome }] });
  }

  /**
   * A slow process may link a number that has been used and deleted. So it reads again after each link, and is done
   * only when the latest edition needs no change, which the rule allows since it takes a message twice as once.
   */
  #apply(message: ClaimMessage): ClaimAnswer | undefined {
    let cause = 'it is too busy';
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      for (let tries = 0; tries < MAX_TRIES; tries++) {
        const numbers = editionsIn(this.#folder);
        const latest = Math.max(0, ...numbers);
        const edition =
          latest === 0 ? { salt: randomBytes(32).toString('hex'), claims: [] } : read(this.#folder, latest);
        if (!edition) continue;
        const now = Date.now();
        const { answer, changed } = decide(edition.claims, message, {
          now,
          keyed: (identity) => [sha256(edition.salt + identity).slice(0, 32)],
          usedElsewhere: () => UNUSED,
          isTripped: () => false,
        });
        // Nothing lists a folder's claims, so what they have refused is not noted.
        if (changed.length === 0 || answer.refusal) return answer;
        const kept = edition.claims.filter(
          (one) => one.expires_at > now && !changed.some(({ id }) => id === one.id),
        );
        if (this.#publish(latest + 1, { ...edition, claims: [...kept, ...changed] }))
          for (const number of numbers) rmSync(fileOf(this.#folder, number), { force: true });
      }
    } catch (error) {
      cause = errorCode(error) ?? 'a file in it is damaged';
    }
    this.#warn(
      `A write could not be claimed in ${this.#folder} (${cause}). Mend the folder, or use a server.`,
    );
    return undefined;
  }

  #publish(number: number, edition: Edition): boolean {
    const draft = join(this.#folder, `draft-${randomBytes(32).toString('hex')}`);
    try {
      writeFileSync(draft, JSON.stringify(edition), { mode: 0o600 });
      linkSync(draft, fileOf(this.#folder, number));
      return true;
    } catch (error) {
      if (errorCode(error) === 'EEXIST') return false;
      throw error;
    } finally {
      rmSync(draft, { force: true });
    }
  }
}

/** Every agent's claims under a folder that nothing is changing. */
export function claimsUnder(root: string): Claim[] {
  return (existsSync(root) ? readdirSync(root) : []).flatMap((agent) => {
    const folder = join(root, agent);
    return read(folder, Math.max(0, ...editionsIn(folder)))?.claims ?? [];
  });
}

function editionsIn(folder: string): number[] {
  return readdirSync(folder).flatMap((name) => EDITION.exec(name)?.slice(1).map(Number) ?? []);
}

function fileOf(folder: string, number: number): string {
  return join(folder, `${number}.json`);
}

/** Nothing, if a newer one has replaced it meanwhile. */
function read(folder: string, number: number): Edition | undefined {
  try {
    return JSON.parse(readFileSync(fileOf(folder, number), 'utf8'));
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return undefined;
    throw error;
  }
}
