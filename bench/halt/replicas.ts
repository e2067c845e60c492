import { Lease } from '../../src/guard/lease.ts';

// `replicas.js URL TOKEN AGENT COUNT` holds that many of the guard's own leases until it is killed.
const [url = '', token = '', agent = '', count] = process.argv.slice(2);
for (let number = 0; number < Number(count); number++) {
  const settings = {
    agent,
    replica: `r${process.pid}-${number}`,
    mode: 'enforce',
    whenUnreachable: 'stop',
  } as const;
  const { ready } = new Lease({ url, token }, settings, () => {});
  // Pods start over some seconds, so their renewals do not all fall together.
  if (number % 10 === 9) await ready;
}
