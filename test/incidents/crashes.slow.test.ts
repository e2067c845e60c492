import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startChild } from '../../src/pods/child.ts';
import { processesMentioning } from '../support/processes.ts';
import { runsCosting } from '../support/properties.ts';
import { PATIENCE, recorder } from '../support/server.ts';
import { sharedServer } from './shared-server.ts';

const RUNS = runsCosting(50, 3);

/** What a step can do about a write whose outcome it does not know. */
const KINDS = ['command', 'checked-command', 'request', 'checked-request', 'idempotent-request'];
const FAULTS = [
  'lost-request',
  'lost-reply',
  'kill-before-commit',
  'kill-after-commit',
  'kill-before-record',
  'kill-before-settle',
];

/** Always the first run, whatever the seed: the worker dies in the middle of a command, twice. */
const MID_COMMAND = [
  [{ kind: 'checked-command' }, { kind: 'command' }],
  [
    { at: 0, fault: 'kill-after-commit' },
    { at: 1, fault: 'kill-before-record' },
  ],
];

/** For each step's id: its commits, the keys that it has used, and the faults that its next writes meet. */
const accounts = new Map();
let service;
let worker;

const fb = sharedServer(
  async (onEnd, root) => {
    mkdirSync(join(root, 'die'));
    service = await recorder(answer, onEnd);
    return {};
  },
  {},
  ['--no-worker'],
);

/** The oracle: a service that counts every write, and heeds a key only where it promised to. */
async function answer({ method, path, headers }) {
  const account = accounts.get(path.slice(1));
  if (method === 'GET') return account.commits > 0 ? 200 : 404;
  const fault = account.faults.shift();
  if (fault?.startsWith('kill')) await worker.stop('SIGKILL');
  if (fault === 'lost-request' || fault === 'kill-before-commit') return undefined;
  if (!account.heedsKeys || !account.keys.has(headers['idempotency-key'])) account.commits++;
  account.keys.add(headers['idempotency-key']);
  return fault ? undefined : 200;
}

let isOver = false;
let supervising;
beforeAll(() => {
  supervising = (async () => {
    for (;;) {
      worker = startChild([process.execPath, join(import.meta.dirname, 'mortal-worker.mjs')], {
        cwd: fb.root,
      });
      await worker.ended;
      if (isOver) return;
    }
  })();
});
afterAll(async () => {
  isOver = true;
  await worker.stop('SIGKILL');
  await supervising;
});

/** A command that loses its reply cannot say how it ended, so it dies by a signal. */
const SEND =
  'import os, sys, urllib.request as u\ntry: u.urlopen(sys.argv[1], b"")\nexcept Exception: os.kill(os.getpid(), 9)';
const CHECK = 'import sys, urllib.request as u; u.urlopen(sys.argv[1])';

function stepOf(id, kind) {
  const url = `${service.url}/${id}`;
  const isChecked = kind.startsWith('checked');
  if (kind.endsWith('command'))
    return {
      id,
      action: 'command',
      with: {
        run: ['python3', '-c', SEND, url],
        verify: isChecked ? ['python3', '-c', CHECK, url] : undefined,
      },
    };
  return {
    id,
    action: 'http',
    timeout: '2s',
    with: { url, idempotent: kind !== 'request' && !isChecked, verify: isChecked ? { url } : undefined },
  };
}

/** Runs the steps under the faults, as an owner who looks before acting would. Gives each step's commits. */
async function commitsUnder(shapes, faults) {
  const steps = shapes.map(({ kind, isParallel }) => {
    const id = `step-${String(accounts.size).padStart(5, '0')}`;
    accounts.set(id, { commits: 0, keys: new Set(), faults: [], heedsKeys: kind === 'idempotent-request' });
    return { ...stepOf(id, kind), ...(isParallel && { needs: [] }) };
  });
  const orders = [];
  for (const { at, fault } of faults) {
    const { id } = steps[at % steps.length];
    const checkpoint = { 'kill-before-record': 1, 'kill-before-settle': 2 }[fault];
    if (checkpoint) orders.push(join(fb.root, 'die', `${id}.${checkpoint}`));
    else accounts.get(id).faults.push(fault);
  }
  for (const order of orders) writeFileSync(order, '');

  const incident = await fb.open(fb.runbook(steps));
  const untrue = [];
  async function playTheOwner() {
    const view = await fb.api(`incidents/${incident}`);
    for (const { id, state } of view.steps) {
      const { commits } = accounts.get(id);
      const isStillRunning = () => processesMentioning(`${service.url}/${id}`).length > 0;
      if (state === 'unknown' && !isStillRunning())
        await fb.decide(incident, id, commits > 0 ? 'done' : 'retry');
      if (state === 'failed' || (state.endsWith('verified') && commits === 0))
        untrue.push(`${id} is ${state}`);
    }
    return untrue.length > 0 || view.steps.every(({ state }) => state.endsWith('verified'));
  }
  const timeout = PATIENCE.timeout * (faults.length + 1);
  await expect.poll(playTheOwner, { ...PATIENCE, timeout }).toBe(true);
  expect(untrue).toEqual([]);
  await fb.api(`incidents/${incident}/close`, {});

  const unfired =
    orders.filter((order) => existsSync(order)).length +
    steps.flatMap(({ id }) => accounts.get(id).faults).length;
  expect(unfired, 'A run in which no fault fired is no evidence.').toBeLessThan(faults.length);
  return steps.map(({ id }) => accounts.get(id).commits);
}

test(
  'whichever workers die and whichever replies are lost, each write happens once',
  async () => {
    const shapes = fc.array(fc.record({ kind: fc.constantFrom(...KINDS), isParallel: fc.boolean() }), {
      minLength: 2,
      maxLength: 5,
    });
    const faults = fc.array(fc.record({ at: fc.nat(4), fault: fc.constantFrom(...FAULTS) }), {
      minLength: 2,
      maxLength: 4,
    });
    await fc.assert(
      fc.asyncProperty(shapes, faults, async (steps, schedule) => {
        expect(await commitsUnder(steps, schedule)).toEqual(steps.map(() => 1));
      }),
      { numRuns: RUNS, unbiased: true, endOnFailure: true, examples: [MID_COMMAND] },
    );
  },
  RUNS * 5 * PATIENCE.timeout,
);

test('the property can fail: a service that is wrongly called idempotent gets the write twice', async () => {
  expect(
    await commitsUnder([{ kind: 'falsely-idempotent-request' }], [{ at: 0, fault: 'lost-reply' }]),
  ).toEqual([2]);
});
