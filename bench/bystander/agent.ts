// `agent.js URL TOKEN` is a healthy agent that writes ten times a second. Each message gets its tally, which starts anew.
// The message `block` holds its event loop for longer than a lease.
import { setTimeout as sleep } from 'node:timers/promises';
import { createGuard } from '../../src/guard/index.ts';

export interface Tally {
  writes: number;
  refused: number;
  /** The longest that the server took to answer a request for a lease that it was not to hold. */
  leaseDelayMs: number;
  slowestWriteMs: number;
}

const [url = '', token = ''] = process.argv.slice(2);
const server = { url, token };
const healthy = createGuard({ agent: 'healthy', server, onWarning() {} });
// It is there to be halted.
createGuard({ agent: 'faulty', server, onWarning() {} });

const NONE: Tally = { writes: 0, refused: 0, leaseDelayMs: 0, slowestWriteMs: 0 };
let tally = { ...NONE };
/** A tally waits for these, so that none is refused unseen. */
const underWay = new Set<Promise<unknown>>();
process.on('message', (message) => {
  if (message === 'block') return void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5500);
  void Promise.all(underWay).then(() => {
    process.send?.(tally);
    tally = { ...NONE };
  });
});

const refund = healthy.tool('refund', (_args: { order: string }) => ({ id: 'r' }));
let jobs = 0;
setInterval(() => {
  // One run in ten is a canary's.
  const job = { input: {}, workId: `job-${++jobs}`, promptVersion: jobs % 10 === 0 ? '2' : '1' };
  const began = performance.now();
  const run: Promise<unknown> = healthy
    .run(job, () => refund({ order: job.workId }))
    .then(
      () => tally.writes++,
      () => tally.refused++,
    )
    .finally(() => {
      tally.slowestWriteMs = Math.max(tally.slowestWriteMs, performance.now() - began);
      underWay.delete(run);
    });
  underWay.add(run);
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
