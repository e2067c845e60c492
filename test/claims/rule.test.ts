import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type Claim, decide } from '../../src/policy/claim-rule.ts';

const [ONCE_MS, PER_MS, MAX] = [100, 40, 10];
const HOUR = 3_600_000;
const SELF = { agent: 'bot', replica: 'a' };

/** The rule over claims in memory, which are deleted as soon as they expire. */
function keeper() {
  const claims = new Map<string, Claim>();
  return (now: number, message: object) => {
    for (const [id, { expires_at }] of claims) if (expires_at <= now) claims.delete(id);
    const { answer, changed } = decide(
      [...claims.values()],
      { ...SELF, outcomes: [], ...message },
      { now, keyed: (text) => [text], usedElsewhere: () => ({ calls: 0, sum: 0 }), isTripped: () => false },
    );
    for (const claim of changed) claims.set(claim.id, claim);
    return answer;
  };
}

function claimOf(id: string, once: object, limit?: object) {
  const terms = { forMs: ONCE_MS, subjects: [], isObserved: false, ...once };
  return { claim: { id, tool: 'refund', trace: '', once: terms, limit } };
}

const Try = fc.record({
  afterMs: fc.nat(30),
  order: fc.constantFrom('a', 'b', 'c', 'd'),
  amount: fc.nat(6),
  /** `sent`: its pod dies, and nothing is reported. */
  outcome: fc.constantFrom('done', 'unknown', 'let-go', 'sent'),
  isAskedTwice: fc.boolean(),
});

test('a write is refused exactly when one that may have happened has its identity or its room', () => {
  fc.assert(
    fc.property(fc.array(Try, { maxLength: 40, size: 'max' }), (tries) => {
      const tell = keeper();
      const mayHaveHappened = [];
      let now = 0;
      for (const [index, { afterMs, order, amount, outcome, isAskedTwice }] of tries.entries()) {
        now += afterMs;
        const within = (ms: number) => mayHaveHappened.filter(({ at }) => at > now - ms);
        const isRepeat = within(ONCE_MS).some((one) => one.order === order);
        const isOver = within(PER_MS).reduce((sum, one) => sum + one.amount, amount) > MAX;

        const caps = [{ of: 'sum', max: MAX, perMs: PER_MS }];
        const message = claimOf(String(index), { identity: order }, { caps, amount, isObserved: false });
        if (isAskedTwice) tell(now, message);
        const { refusal } = tell(now, message);
        expect(refusal).toBe(isRepeat ? 'repeat' : isOver ? 'limit' : undefined);
        if (refusal) continue;
        if (outcome !== 'sent') tell(now, { outcomes: [{ id: String(index), tool: 'refund', outcome }] });
        if (outcome !== 'let-go') mayHaveHappened.push({ at: now, order, amount });
      }
    }),
  );
});

test('a request that arrives after its guard gave up claims nothing', () => {
  const tell = keeper();
  tell(0, { outcomes: [{ id: 'late', tool: 'refund', outcome: 'let-go' }] });
  expect(tell(1, claimOf('late', { identity: 'a' })).refusal).toBe('repeat');
  expect(tell(2, claimOf('next', { identity: 'a' })).refusal).toBeUndefined();
});

test('a key is not trusted once the service may have forgotten it', () => {
  const tell = keeper();
  const once = { identity: 'a', honouredKey: 'k', forMs: 100 * HOUR };
  const refusals = [0, 23, 25].map((hours) => tell(hours * HOUR, claimOf(String(hours), once)).refusal);
  expect(refusals).toEqual([undefined, undefined, 'repeat']);
});

test('when the first of two tries under one key is let go, the second takes its room in the limit', () => {
  const tell = keeper();
  const limit = { caps: [{ of: 'calls', max: 1, perMs: PER_MS }], amount: 0, isObserved: false };
  for (const id of ['first', 'second']) tell(0, claimOf(id, { identity: 'a', honouredKey: 'k' }, limit));
  tell(1, { outcomes: [{ id: 'first', tool: 'refund', outcome: 'let-go' }] });
  expect(tell(2, claimOf('third', { identity: 'b' }, limit)).refusal).toBe('limit');
});
