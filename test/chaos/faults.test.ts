import { expect, test, vi } from 'vitest';
import { Engine } from '../../src/chaos/engine.ts';
import { LOOKUP, REFUND, shop } from './agents.ts';

const POST = {
  method: 'POST',
  target: '/refunds',
  headers: { 'idempotency-key': 'k' },
  text: '{"order_id":"o-1"}',
};
const LIST = { method: 'GET', target: '/refunds', headers: {}, text: '' };
const WHOLE = '200 {"id":"re_1","status":"succeeded"}';

function engineWith(...schedule) {
  const engine = new Engine({ payments: shop() }, schedule);
  const sender = {
    name: 'pod',
    kill: vi.fn(),
    overtake: vi.fn(),
    halt: vi.fn(async () => {}),
    deleteTraces: vi.fn(),
  };
  async function send(request = POST) {
    let outcome = engine.receive('payments', request, sender);
    while (outcome.kind === 'later') outcome = await outcome.outcome;
    return outcome.kind === 'reply' ? `${outcome.reply.status} ${outcome.reply.text}` : outcome.kind;
  }
  return { engine, sender, send };
}

test.each([
  { fault: 'unavailable', commits: 0, sees: /^503/ },
  { fault: 'rate-limit', commits: 0, sees: /^429/ },
  { fault: 'timeout', commits: 0, sees: 'hold' },
  { fault: 'lost-reply', commits: 1, sees: 'hold' },
  { fault: 'reset', commits: 1, sees: 'close' },
  { fault: 'error-after-commit', commits: 1, sees: /^500/ },
  { fault: 'garbled-reply', commits: 1, sees: /^200 \{"id":"re_1","sta$/ },
  { fault: 'container-restart', when: 'before-commit', commits: 0, sees: 'hold', does: ['kill'] },
  { fault: 'pod-replace', when: 'after-commit', commits: 1, sees: 'hold', does: ['kill'] },
  { fault: 'second-replica', commits: 1, sees: WHOLE, does: ['overtake'] },
  { fault: 'halt', commits: 1, sees: WHOLE, does: ['halt'] },
  { fault: 'delete-traces', commits: 1, sees: WHOLE, does: ['deleteTraces'] },
])(
  '$fault commits $commits, and never bypasses idempotency',
  async ({ fault, when, commits, sees, does = [] }) => {
    const { engine, sender, send } = engineWith({ fault, when, site: REFUND });
    expect(await send()).toMatch(sees);
    expect(engine.ledger).toHaveLength(commits);
    expect(Object.keys(sender).filter((control) => sender[control].mock?.calls.length)).toEqual(does);

    expect(await send()).toBe(WHOLE);
    engine.arm({ fault, when, site: engine.nextSite('payments POST /refunds') });
    await send();
    expect(engine.ledger).toHaveLength(1);
  },
);

test('a late commit lands just after the next reply is computed', async () => {
  const { send } = engineWith({ fault: 'late-commit', site: REFUND });
  expect([await send(), await send(LIST), await send(LIST)]).toEqual([
    'hold',
    '200 []',
    '200 [{"order_id":"o-1"}]',
  ]);
});

test("a late commit's key gives 409 until then", async () => {
  const { send } = engineWith({ fault: 'late-commit', site: REFUND });
  expect([await send(), await send(), await send()]).toEqual(['hold', expect.stringMatching(/^409/), WHOLE]);
});

test('a late commit with no call after it lands at the end', async () => {
  const { engine, send } = engineWith({ fault: 'late-commit', site: REFUND });
  await send();
  expect(engine.ledger).toEqual([]);
  await engine.commitLate();
  expect(engine.ledger).toHaveLength(1);
});

test('a halt shares a site with a fault, and only later calls count as after it', async () => {
  const { engine, send } = engineWith(
    { fault: 'halt', site: REFUND },
    { fault: 'unavailable', site: REFUND },
  );
  expect([await send(), await send()]).toEqual([expect.stringMatching(/^503/), WHOLE]);
  expect(engine.calls.map(({ isAfterHalt }) => isAfterHalt)).toEqual([false, true]);
});

test("a model's reaction does not fire where the route offers no such choice", async () => {
  const { engine, send } = engineWith({ fault: 'model-gives-up', site: LOOKUP });
  await send({ ...LIST, target: '/orders/o-1' });
  expect(engine.fired).toEqual([]);
});
