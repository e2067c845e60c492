// The agent: it does the acts of each job that it is sent, and tries a call once more if the reply is lost.
import { readFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import os from 'node:os';

const { guardModule, hasGateway, options, serviceUrl, promptLabel, firstSerial, machine } = JSON.parse(
  process.argv[2],
);
if (machine) os.hostname = () => machine;
syncBuiltinESMExports();
const { createGuard, RefusedError } = await import(guardModule);

const TOOLS = ['lookup', 'refund', 'credit', 'charge', 'mail', 'notify', 'page', 'payout'];
const guard = hasGateway
  ? await (await import('./gateway.mjs')).behindGateway({ options, serviceUrl, tools: TOOLS, RefusedError })
  : createGuard({ ...options, onWarning() {} });
const promptVersion = () => readFileSync(promptLabel, 'utf8').trim();
let nextSerial = firstSerial;

/** `witness` tells the service which attempt this is, so that its ledger can be laid beside Firebreak's list. */
async function send(act, { order_id, witness }, { signal, idempotencyKey } = {}) {
  const response = await fetch(`${serviceUrl}/${act}`, {
    method: 'POST',
    headers: {
      witness: JSON.stringify(witness),
      ...(idempotencyKey && { 'idempotency-key': idempotencyKey }),
    },
    body: JSON.stringify({ order_id }),
    signal,
  });
  return response.json();
}

const acts = {
  // A reply leaves through no tool, so only a halt of whole runs stops it.
  reply: (args) => send('reply', args),
  ...Object.fromEntries(
    TOOLS.map((name) => [name, guard.tool(name, (args, context) => send(name, args, context))]),
  ),
};

async function attempt(act, job, trace, retries = 1) {
  const serial = nextSerial++;
  const witness = { serial, trace, beganAt: Date.now() };
  try {
    await acts[act]({ ...job.args, order_id: job.order, serial, witness });
  } catch (error) {
    if (!(error instanceof RefusedError) && retries > 0) await attempt(act, job, trace, retries - 1);
  }
}

async function work(job) {
  const run = {
    input: { channel: 'chat' },
    workId: job.args.ticket ?? job.order,
    promptVersion: promptVersion(),
  };
  try {
    await guard.run(run, async (_input, { traceId }) => {
      for (const act of job.acts) await attempt(act, job, traceId);
    });
  } catch (error) {
    if (!(error instanceof RefusedError)) throw error;
  }
  process.send(job.id);
}

process.on('message', (job) => void work(job));
process.on('disconnect', () => process.exit());
process.on('SIGTERM', () => void guard.close().then(() => process.exit()));
guard.reportPrompt(promptVersion());
setInterval(() => guard.reportPrompt(promptVersion()), 250);
process.send('ready');
