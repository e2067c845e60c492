import { expect, onTestFinished, vi } from 'vitest';
import { watchLeasesOnce } from '../../src/halts/replicas.ts';
import { openApp } from '../store/app.ts';

export const LEASE_MS = 5000;
export const START = Date.parse('2026-03-01T12:00:00Z');

/** Puts both of this process's clocks in the test's hands. */
export function stoppedClocks() {
  vi.useFakeTimers({ toFake: ['Date', 'performance'], now: START });
  onTestFinished(() => void vi.useRealTimers());
}

/** The real API and store, with replicas that speak the lease protocol only when the test tells them to. */
export async function openDesk(config: object = {}, database?: string, root?: string) {
  const fb = await openApp(config, database, root);
  const delivered = { keyId: fb.keyring.ids[0], undeliveredForMs: null, lost: 0 };

  function pod(replica: string, settings: object = {}) {
    let epoch = null;
    /** One request. `hears: false` loses the answer. */
    async function ask({ hears = true, capture = {}, ...rest } = {}) {
      const request = { agent: 'bot', replica, epoch, urgent: true, capture: { ...delivered, ...capture } };
      const grant = await fb.api('POST leases', { ...request, ...settings, ...rest });
      expect(grant).toMatchObject({ status: 200 });
      if (hears) ({ epoch } = grant);
      return grant;
    }
    return {
      ask,
      /** Hears the halts, and acknowledges them. */
      renew: (rest = {}) => ask(rest).then(() => ask(rest)),
      leave: (rest = {}) => ask({ ...rest, leaving: true }),
    };
  }

  return {
    ...fb,
    pod,
    async started(replica: string, settings: object = {}) {
      const started = pod(replica, settings);
      await started.renew();
      return started;
    },
    /** Lets time pass as a server would see it, with only these replicas renewing. */
    async pass(ms: number, ...renewing: ReturnType<typeof pod>[]) {
      await watchLeasesOnce(fb.leases);
      vi.advanceTimersByTime(ms);
      for (const one of renewing) await one.renew();
      await watchLeasesOnce(fb.leases);
    },
    halt: (scope: unknown = 'writes') => fb.api('POST agents/bot/halt', { scope }),
    resume: (body: object = {}) => fb.api('POST agents/bot/resume', body),
    proof: async () => (await fb.api('GET agents/bot')).halts.at(-1).proof,
  };
}
