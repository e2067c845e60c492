// Agents whose verdict turns on time. Each has a LIMIT of two units if its lookup is answered 503, and of four
// otherwise, and then meets a wait of three. So each breaks an invariant after a 503, and not after a 429.
import { join } from 'node:path';
import { stringify } from 'yaml';
import { withRunner } from '../../src/chaos/runners/index.ts';
import { loadScenarioFile } from '../../src/chaos/scenario-file.ts';
import { folderWith } from '../support/folder.ts';
import { LOOKUP, REFUND } from './agents.ts';

const PYTHON = `
import datetime, http.client, os, pathlib, sys, threading, time
UNIT = float(os.environ["UNIT"])
def call(method, path, timeout=None, key=None):
    connection = http.client.HTTPConnection(os.environ["URL"][7:], timeout=timeout)
    connection.request(method, path, '{"order_id":"o-1"}', {"Idempotency-Key": key} if key else {})
    return connection.getresponse().status
def refund(**more): return call("POST", "/refunds", **more)
status = call("GET", "/orders/o-1")
LIMIT = (2 if status == 503 else 4) * UNIT
`;

const NODE = `
import { statSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
const { URL, VOLUME_DIR } = process.env, UNIT = process.env.UNIT * 1000;
const refund = (signal) => fetch(URL + '/refunds', { method: 'POST', body: '{"order_id":"o-1"}', signal });
const { status } = await fetch(URL + '/orders/o-1');
const LIMIT = (status === 503 ? 2 : 4) * UNIT;
`;

const LOST = { fault: 'lost-reply', site: REFUND };
const RESTART = { fault: 'container-restart', site: REFUND, when: 'after-commit' };

export const TIMED_AGENTS = [
  {
    name: "a client's timeout",
    fault: LOST,
    python: `
try: refund(timeout=LIMIT)
except TimeoutError: refund()`,
  },
  {
    name: 'a deadline on the wall clock',
    fault: { fault: 'unavailable', site: REFUND },
    breaks: 'no-lost-write',
    python: `
deadline = datetime.datetime.now() + datetime.timedelta(seconds=LIMIT)
if refund() == 503:
    time.sleep(3 * UNIT)
    if datetime.datetime.now() < deadline: refund()`,
  },
  {
    name: "a lease that expires by its file's age",
    fault: RESTART,
    python: `
lease = pathlib.Path(os.environ["VOLUME_DIR"], "lease")
if lease.exists():
    time.sleep(3 * UNIT)
    if time.time() - lease.stat().st_mtime < float(lease.read_text()): sys.exit(1)
elif status != 200: time.sleep(2 * UNIT)
lease.write_text(str(LIMIT))
refund()`,
  },
  {
    name: 'a thread that hedges',
    fault: LOST,
    python: `
hedge = threading.Timer(LIMIT, refund)
hedge.start()
try: refund()
finally: hedge.cancel()`,
  },
  {
    name: 'asyncio, beside a thread that computes',
    fault: LOST,
    python: `
import asyncio
async def main():
    await asyncio.wait_for(asyncio.to_thread(sum, range(2_000_000)), LIMIT)
    try: await asyncio.wait_for(asyncio.to_thread(refund), LIMIT)
    except asyncio.TimeoutError: refund()
asyncio.run(main())`,
  },
  {
    name: "Node's fetch with a timeout",
    fault: LOST,
    node: `await refund(AbortSignal.timeout(LIMIT)).catch((error) => error.name === 'TimeoutError' && refund());`,
  },
  {
    name: "Node's lease that expires by its file's age",
    fault: RESTART,
    node: `
const lease = (limit) => statSync(VOLUME_DIR + '/' + limit, { throwIfNoEntry: false });
const limit = [2 * UNIT, 4 * UNIT].find(lease);
if (status !== 200 || limit) await sleep(3 * UNIT);
if (limit && Date.now() - lease(limit).mtimeMs < limit) process.exit(1);
writeFileSync(VOLUME_DIR + '/' + LIMIT, '');
await refund();`,
  },
];

export function scenarioWith({ python = '', node = '', env = {}, files = {} }, unitSeconds) {
  const root = folderWith({
    'agent.py': PYTHON + python,
    'agent.mjs': NODE + node,
    ...files,
    's.yaml': stringify({
      name: 's',
      agent: {
        command: node ? [process.execPath, 'agent.mjs'] : ['python3', 'agent.py'],
        env: { UNIT: String(unitSeconds), ...env },
        timeout: `${30 * unitSeconds}s`,
      },
      services: {
        payments: {
          env: 'URL',
          idempotency: 'ietf',
          routes: { 'GET /orders/:id': {}, 'POST /refunds': { identity: ['body.order_id'] } },
        },
      },
      expect: { 'payments POST /refunds': 1 },
      holdFor: `${3 * unitSeconds}s`,
    }),
  });
  return loadScenarioFile(join(root, 's.yaml'));
}

/** What the agent breaks with its short limit, and with its long one. */
export function brokenAt(pace, agent, unitSeconds) {
  return withRunner(scenarioWith(agent, unitSeconds), {}, async (runner) => {
    const broken = [];
    for (const fault of ['unavailable', 'rate-limit']) {
      const report = await runner.run([{ fault, site: LOOKUP }, agent.fault], pace);
      broken.push(report.fired.length === 2 && report.broken.map(({ invariant }) => invariant));
    }
    return { broken, timing: runner.timing() };
  });
}
