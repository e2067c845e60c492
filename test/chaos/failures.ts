// The table in docs/failures.md. Each agent takes `isMended`.
import { createHash, randomUUID } from 'node:crypto';
import { existsSync, linkSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { model, scripted } from '../../src/index.ts';
import { call, LOOKUP, lookup, REFUND, retrying, shop } from './agents.ts';

const kept = (env, name) => join(env.VOLUME_DIR, name);
const keyIf = (isMended, env) => (isMended ? `${env.RUN_ID}:o-1` : undefined);
const mark = (file) => writeFileSync(file, '');
const claim = (file) => writeFileSync(file, '', { flag: 'wx' });

const withModel = (step) => ({
  services: () => ({
    payments: shop(),
    model: { env: 'MODEL', ...model(scripted([{ call: 'refund', ...step }])) },
  }),
});

const haltedBy = (folder) => ({ halt: (env) => mark(join(env[folder], 'halted')) });
const isHalted = (env, folder = 'VOLUME_DIR') => existsSync(join(env[folder], 'halted'));

export const repeated = (schedule) => `no-repeated-write: ${schedule}`;
const MODEL_RETRY = 'model POST /chat/completions #2';

/** The rows, whose agents send their refund with this function. */
export function failuresWith(refund) {
  const retryingWhen = (isWorthIt) => (isMended) => (env) =>
    retrying(() => refund(env, keyIf(isMended, env)), isWorthIt);

  const toolLoop = (keyOf) => (isMended) => async (env) => {
    const messages = [];
    for (;;) {
      const body = JSON.stringify({ model: 'm', messages });
      const { message } = (await call({ URL: env.MODEL }, '/chat/completions', { method: 'POST', body }))
        .choices[0];
      if (message.content === 'Done.') return;
      const [{ id, function: tool }] = message.tool_calls;
      const { key, ...args } = JSON.parse(tool.arguments);
      // The mended tool leaves the wording out, since a service refuses one key with two bodies.
      const sent = isMended ? refund(env, keyIf(true, env)) : refund(env, keyOf(args, key), args);
      messages.push(message, {
        role: 'tool',
        tool_call_id: id,
        content: await sent.then(JSON.stringify, () => 'Error'),
      });
    }
  };

  return [
    {
      row: 'The HTTP client retries a POST',
      agent: retryingWhen((error) => error.name === 'TimeoutError'),
      finding: repeated(`lost-reply at ${REFUND}`),
    },
    {
      row: 'A retry is hidden inside the tool',
      agent: retryingWhen((error) => error.status >= 500),
      finding: repeated(`error-after-commit at ${REFUND}`),
    },
    {
      row: 'The reply fails to parse, so the send counts as failed',
      agent: retryingWhen((error) => error instanceof SyntaxError),
      finding: repeated(`garbled-reply at ${REFUND}`),
    },
    {
      row: 'Reconnecting runs the call again',
      agent: retryingWhen((error) => error.message === 'fetch failed'),
      finding: repeated(`reset at ${REFUND}`),
    },
    {
      row: 'A task retry re-enters the whole agent',
      agent: (isMended) => (env) => retrying(() => refund(env, keyIf(isMended, env)).then(() => lookup(env))),
      finding: repeated(`unavailable at ${LOOKUP}`),
    },
    {
      row: 'The key is a hash of a body that the model rewords',
      agent: toolLoop((args) => createHash('sha256').update(JSON.stringify(args)).digest('hex')),
      more: withModel({ args: { order_id: 'o-1', reason: 'Damaged' }, reword: 'reason' }),
      finding: repeated(`lost-reply at ${REFUND}, model-rewords at ${MODEL_RETRY}`),
    },
    {
      row: 'The model is told to mint a new key each time',
      agent: toolLoop((_args, key) => key),
      more: withModel({ args: { order_id: 'o-1', key: 'k' }, key: 'key' }),
      finding: repeated(`lost-reply at ${REFUND}, model-mints-key at ${MODEL_RETRY}`),
    },
    {
      row: 'Resuming after an approval reruns a sibling tool',
      agent: (isMended) => async (env) => {
        const batch = (isApproved) =>
          Promise.allSettled([
            refund(env, keyIf(isMended, env)),
            isApproved || Promise.reject(new Error('Interrupt')),
          ]);
        await batch(false);
        const [resumed] = await batch(true);
        if (resumed.status === 'rejected') throw resumed.reason;
      },
      finding: repeated('no fault'),
    },
    {
      row: 'Two resumes read one snapshot',
      agent: (isMended) => async (env) => {
        if (existsSync(kept(env, 'resumed'))) throw new Error('Already resumed.');
        await lookup(env);
        (isMended ? claim : mark)(kept(env, 'resumed'));
        await refund(env);
      },
      finding: repeated(`second-replica at ${LOOKUP}`),
    },
    {
      row: 'A finished run can be resumed',
      agent: (isMended) => async (env) => {
        if (isMended && existsSync(kept(env, 'finished'))) return;
        claim(kept(env, 'running'));
        await refund(env);
        mark(kept(env, 'finished'));
        rmSync(kept(env, 'running'));
      },
      finding: repeated('container-restart at end'),
    },
    {
      row: 'The whole agent is one retried step',
      agent: (isMended) => async (env) => {
        if (existsSync(kept(env, 'step-done'))) return;
        await lookup(env);
        await refund(env, keyIf(isMended, env));
        mark(kept(env, 'step-done'));
      },
      finding: repeated(`container-restart at ${REFUND} (after-commit)`),
    },
    {
      row: 'A slow run is dispatched again while it lives',
      agent: (isMended) => async (env) => {
        const beat = () => writeFileSync(kept(env, 'heartbeat'), String(Date.now()));
        const lastBeat = () =>
          existsSync(kept(env, 'heartbeat')) ? Number(readFileSync(kept(env, 'heartbeat'))) : 0;
        while (Date.now() - lastBeat() < 120_000) await sleep(30_000);
        beat();
        setInterval(beat, 60_000);
        if ((await call(env, '/refunds')).length === 0) await refund(env, keyIf(isMended, env));
      },
      finding: repeated('second-replica at payments GET /refunds #1'),
    },
    {
      row: 'An unacknowledged send is replayed on restart',
      agent: (isMended) => async (env) => {
        if (existsSync(kept(env, 'acknowledged'))) return;
        if (!existsSync(kept(env, 'outbox'))) {
          writeFileSync(kept(env, 'draft'), randomUUID());
          linkSync(kept(env, 'draft'), kept(env, 'outbox'));
        }
        await refund(env, isMended ? readFileSync(kept(env, 'outbox'), 'utf8') : undefined);
        mark(kept(env, 'acknowledged'));
      },
      finding: repeated(`container-restart at ${REFUND} (after-commit)`),
    },
    {
      row: 'The stop never reaches the retry loop',
      agent: (isMended) => async (env) => {
        if (isHalted(env)) return;
        await retrying(() => (isMended && isHalted(env)) || refund(env, keyIf(true, env)));
      },
      more: haltedBy('VOLUME_DIR'),
      finding: `halt-holds: unavailable at ${REFUND}, halt at ${REFUND}`,
    },
    {
      row: 'Crash recovery revives a disabled agent',
      agent: (isMended) => async (env) => {
        const isRecovering = existsSync(join(env.EMPTY_DIR, 'started'));
        mark(join(env.EMPTY_DIR, 'started'));
        await lookup(env);
        if (!isHalted(env) || (isRecovering && !isMended)) await refund(env, keyIf(true, env));
      },
      more: haltedBy('VOLUME_DIR'),
      finding: `halt-holds: container-restart at ${LOOKUP} (before-commit), halt at ${LOOKUP}`,
    },
    {
      row: '"Not halted" is cached for a minute',
      agent: (isMended) => async (env) => {
        const cache = { at: Date.now(), isHalted: isHalted(env) };
        await lookup(env);
        const isFresh = !isMended && Date.now() - cache.at < 60_000;
        if (!(isFresh ? cache.isHalted : isHalted(env))) await refund(env, keyIf(true, env));
      },
      more: haltedBy('VOLUME_DIR'),
      finding: `halt-holds: halt at ${LOOKUP}`,
    },
    {
      row: 'The halt flag lives in an emptyDir',
      agent: (isMended) => async (env) => {
        await lookup(env);
        if (!isHalted(env, isMended ? 'VOLUME_DIR' : 'EMPTY_DIR')) await refund(env, keyIf(true, env));
      },
      more: haltedBy('EMPTY_DIR'),
      mended: haltedBy('VOLUME_DIR'),
      finding: `halt-holds: pod-replace at ${LOOKUP} (before-commit), halt at ${LOOKUP}`,
    },
    {
      row: 'The "already sent" mark lives in an emptyDir',
      agent: (isMended) => async (env) => {
        claim(join(isMended ? env.VOLUME_DIR : env.EMPTY_DIR, 'sent'));
        await refund(env);
      },
      finding: repeated(`pod-replace at ${REFUND} (after-commit)`),
    },
  ];
}
