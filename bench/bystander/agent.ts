// `agent.js URL TOKEN` is a healthy agent that writes ten times a second. Each message gets its tally, which starts anew.
import { setTimeout as sleep } from 'node:timers/promises';
import { createGuard } from '../../src/guard/index.ts';

export interface Tally {
  writes: number;
  refused: number;
  /** The longest that the server took to answer a request for a lease that it was not to hold. */
  leaseDelayMs: number;
}

const [url = '', token = ''] = process.argv.slice(2);
const server = { url, token };
const healthy = createGuard({ agent: 'healthy', server, onWarning() {} });
// It is there to be halted.
createGuard({ agent: 'faulty', server, onWarning() {} });

let tally: Tally = { writes: 0, refused: 0, leaseDelayMs: 0 };
process.on('message', () => {
  process.send?.(tally);
  tally = { writes: 0, refused: 0, leaseDelayMs: 0 };
});

const refund = healthy.tool('refund', (_args: { order: string }) => ({ id: 'r' }));
let jobs = 0;
setInterval(() => {
  // One run in ten is a canary's.
  const job = { input: {}, workId: `job-${++jobs}`, promptVersion: jobs % 10 === 0 ? '2' : '1' };
  healthy
    .run(job, () => refund({ order: job.workId }))
    .then(
      () => tally.writes++,
      () => tally.refused++,
    );
}, 100);

for (;;) {
  const began = performance.now();
  await fetch(`${url}/api/v1/leases`, {
    method: 'POST',
    headers: { authorization: `Bearer ${token}` },
    body: JSON.stringify({ agent: 'probe', replica: 'probe', epoch: null }),
  }).then(
    (response) => response.arrayBuffer(),
    () => {},
  );
  tally.leaseDelayMs = Math.max(tally.leaseDelayMs, performance.now() - began);
  await sleep(50);
}
