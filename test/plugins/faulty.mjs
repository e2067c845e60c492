import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineAction, defineConnector, FailedError } from 'firebreak/plugin';

const SECRET = 'sk-live-4242';
const note = ({ root }, file, line) => appendFileSync(join(root, file), `${line}\n`);

const FAULTS = {
  throw: () => Promise.reject(Object.assign(new RangeError(SECRET), { code: SECRET })),
  fail: () => Promise.reject(new FailedError('The queue is locked.')),
  hang: (context) =>
    new Promise(() =>
      context.signal.addEventListener('abort', () => note(context, 'aborted', context.requestId)),
    ),
  outlast: (context) => new Promise(() => note(context, 'applied', context.requestId)),
  garble: async () => ({ status: 'ok' }),
  async litter() {
    void Promise.reject(new Error(SECRET));
    setTimeout(() => {
      throw new Error(SECRET);
    });
  },
};

/** Does what the step's `with` names for this hook, or else works. */
const hook = (name, work) => async (context) => (FAULTS[context.args[name]] ?? work)(context);

export default [
  defineAction({
    name: 'faulty',
    plan: hook('plan', (context) => ({ summary: Object.keys(context).toSorted().join(' ') })),
    apply: hook('apply', (context) => note(context, 'applied', context.requestId)),
    verify: hook('verify', ({ args }) => ({ status: args.status ?? 'holds', detail: 'Looked.' })),
  }),
  defineAction({ name: 'picky', requires: 'preserve-evidence', plan() {}, apply() {}, verify() {} }),
  defineConnector({
    type: 'lever',
    switch(_settings, declaration) {
      const holders = () =>
        existsSync(join(declaration.root, 'held'))
          ? readFileSync(join(declaration.root, 'held'), 'utf8').trim().split('\n')
          : [];
      return {
        effect: 'Pull the lever.',
        hold: async (holder) => note(declaration, 'held', holder),
        release: async () => {},
        read: async () => ({ holders: holders(), state: 'stopped', detail: 'It is pulled.' }),
      };
    },
  }),
  defineConnector({
    type: 'stuck',
    switch: (_settings, declaration) => ({
      effect: 'Block the thread.',
      async hold() {
        note(declaration, 'stuck', 'held');
        const sleeper = new Int32Array(new SharedArrayBuffer(4));
        while (!existsSync(join(declaration.root, 'unstuck'))) Atomics.wait(sleeper, 0, 0, 20);
      },
      release: async () => {},
      read: async () => ({ holders: [], state: 'off', detail: 'It is off.' }),
    }),
  }),
  defineConnector({
    type: 'forgetful',
    data: () => ({ selectsBy: ['subject'], count: async () => {}, remove: async () => {} }),
  }),
];
