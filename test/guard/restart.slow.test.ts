import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { folderWith } from '../support/folder.ts';
import { PATIENCE, serve } from '../support/server.ts';
import { newGuard } from './guarded.ts';

const CONFIG = `
agents: { bot: { leaseFor: 1s } }
tools: { refund: { identity: [order], args: { order: pseudonym } } }
`;

test('an agent with a canary is refused nothing while the server restarts, and writes nothing without a lease', async () => {
  const root = folderWith({ 'firebreak.yaml': CONFIG });
  const first = await serve(root, ['--no-worker']);
  const server = { url: first.url, token: await first.tokenFor('bot', 'agent') };
  const { guard } = newGuard({ server, waitForLeaseMs: PATIENCE.timeout }, root);
  onTestFinished(() => guard.close());
  const jobs = [];
  let paid = 0;
  const refund = guard.tool('refund', () => ({ paid: ++paid }));
  const stop = new AbortController();
  const working = (async () => {
    for (let number = 0; !stop.signal.aborted; number++) {
      const job = { input: {}, workId: `job-${number}`, promptVersion: number % 10 ? '1' : '2' };
      jobs.push(guard.run(job, () => refund({ order: `o-${number}` })).catch(({ refusal }) => refusal));
      await sleep(100);
    }
  })();
  onTestFinished(() => stop.abort());

  await vi.waitUntil(() => paid > 10, PATIENCE);
  first.child.kill('SIGTERM');
  await first.ended;
  await vi.waitUntil(() => jobs.length > paid + 5, PATIENCE);
  const [paidAtLapse, jobsAtLapse] = [paid, jobs.length];
  await vi.waitUntil(() => jobs.length > jobsAtLapse + 5, PATIENCE);
  expect(paid).toBe(paidAtLapse);

  await serve(root, ['--no-worker', '--port', new URL(first.url).port]);
  stop.abort();
  await working;
  expect((await Promise.all(jobs)).filter((job) => !job?.paid)).toEqual([]);
  expect(paid).toBe(jobs.length);
});
