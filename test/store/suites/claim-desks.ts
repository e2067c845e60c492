import { randomBytes } from 'node:crypto';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { keyedBy } from '../../../src/claims/batch.ts';
import { ClaimDesk } from '../../../src/claims/desk.ts';
import { settleClaims } from '../../../src/claims/settle.ts';
import { sha256 } from '../../../src/digest.ts';
import { decide, UNUSED } from '../../../src/policy/claim-rule.ts';
import { eraseClaims } from '../../../src/store/claim-lifetime.ts';
import { writeClaims } from '../../../src/store/claims.ts';
import { HOUR, type NewDatabase, openApp } from '../app.ts';

const CAPS = [
  { of: 'calls', max: 4, perMs: 20_000 },
  { of: 'sum', max: 12, perMs: 90_000 },
];

interface Terms {
  agent?: string;
  honouredKey?: string;
  limit?: object;
}

/** A guard's message that claims an order. */
export function claiming(order: string, { agent = 'bot', honouredKey, limit }: Terms = {}) {
  const once = { identity: sha256(agent + order), forMs: HOUR, honouredKey, subjects: [], isObserved: false };
  const claim = { id: randomBytes(12).toString('hex'), tool: 'refund', trace: '2'.repeat(16), once, limit };
  return { agent, replica: 'a', outcomes: [], claim };
}

const Move = fc.record({
  desk: fc.nat(1),
  /** One server's clock may be behind the other's. */
  afterMs: fc.integer({ min: -5000, max: 15_000 }),
  order: fc.nat(5).map(String),
  isKeyed: fc.boolean(),
  amount: fc.option(fc.nat(5), { nil: undefined, freq: 2 }),
  isObserved: fc.boolean(),
  outcome: fc.option(fc.tuple(fc.nat(3), fc.constantFrom('done', 'unknown', 'let-go'))),
  meanwhile: fc.option(fc.tuple(fc.nat(3), fc.constantFrom('happened', 'not-happened', 'purge', 'expire')), {
    freq: 2,
  }),
});

/** What random moves seldom come upon. */
const RARE = [
  // A person lets go of a try that has left the window, and its second try counts in its place.
  [
    { order: 'a', isKeyed: true, amount: 5 },
    { order: 'a', isKeyed: true, amount: 5, afterMs: 30_000, outcome: [0, 'unknown'] },
    { order: 'b', amount: 5, afterMs: 61_000 },
    { order: 'c', amount: 5, meanwhile: [2, 'not-happened'] },
  ],
  // A clock that is behind still sees what has left the other's window.
  [
    { order: 'a', amount: 5 },
    { order: 'b', amount: 5 },
    { order: 'c', amount: 5, afterMs: 91_000 },
    { order: 'd', amount: 1, afterMs: -5000, desk: 1 },
  ],
  // The other server has let a second try through.
  [
    { order: 'a', isKeyed: true },
    { order: 'a', isKeyed: true, desk: 1 },
    { order: 'b', outcome: [1, 'done'] },
  ],
  // A claim is gone before its outcome comes.
  [{ order: 'a' }, { order: 'b', meanwhile: [0, 'expire'], outcome: [0, 'done'] }],
].map((moves) => [moves.map((move) => ({ desk: 0, afterMs: 0, isObserved: false, ...move }))]);

export function claimDeskSuite(newDatabase: NewDatabase) {
  test('whatever two servers guess or have counted, each answers as the rule does over the whole store', async () => {
    const { leases, keyring } = await openApp({}, await newDatabase());
    vi.useFakeTimers({ toFake: ['Date'] });
    onTestFinished(() => void vi.useRealTimers());
    let agents = 0;
    const property = fc.asyncProperty(fc.array(Move, { minLength: 25, maxLength: 25 }), async (moves) => {
      const agent = `bot-${agents++}`;
      const desks = [new ClaimDesk(leases, keyring), new ClaimDesk(leases, keyring)];
      const stored = () => leases.selectFrom('claims').selectAll().where('agent', '=', agent).execute();
      const ids: string[] = [];
      const recent = (back: number) => ids.at(-1 - back) ?? '0'.repeat(24);
      for (const { desk, afterMs, order, isKeyed, amount, isObserved, outcome, meanwhile } of moves) {
        vi.setSystemTime(Date.now() + afterMs);
        const touched = (await stored()).filter(({ id }) => meanwhile && id === recent(meanwhile[0]));
        for (const claim of touched) await change(leases, claim, meanwhile[1]);

        const limit = amount === undefined ? undefined : { caps: CAPS, amount, isObserved };
        const message = claiming(order, { agent, limit, honouredKey: isKeyed ? sha256(order) : undefined });
        if (outcome) message.outcomes.push({ id: recent(outcome[0]), tool: 'refund', outcome: outcome[1] });
        const before = await stored();
        const { answer, changed } = decide(before, message, {
          now: Date.now(),
          keyed: keyedBy(keyring),
          usedElsewhere: () => UNUSED,
          isTripped: () => false,
        });
        expect(await desks[desk].answer(message)).toEqual(answer);
        expect(byId(await stored())).toEqual(byId([...before, ...changed]));
        if (answer.refusal === 'limit') await leases.deleteFrom('trips').execute();
        if (!answer.refusal) ids.push(message.claim.id);
      }
    });
    await fc.assert(property, { numRuns: 25, examples: RARE });
  });
}

/** What happens to a claim with no desk knowing of it. */
function change(leases, claim, how: string) {
  if (how === 'purge') return eraseClaims(leases, [claim]);
  if (how === 'expire') return leases.deleteFrom('claims').where('id', '=', claim.id).execute();
  return writeClaims(leases, [claim.agent], (tx) => settleClaims(tx, claim.agent, [claim], how, 'admin'));
}

function byId(claims) {
  return Object.fromEntries(claims.map((claim) => [claim.id, claim]));
}
