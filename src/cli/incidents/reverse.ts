import { setTimeout as sleep } from 'node:timers/promises';
import { InputError } from '../../errors.ts';
import { describePlan, leftOpen, proofOf, type ReversalView } from '../../incidents/reversing/words.ts';
import { allOf, judge, prove } from '../../proof.ts';
import type { ApiClient } from '../../server/api-client.ts';
import { inert } from '../../wording.ts';
import { requireServer, withApi } from '../api.ts';
import { isConfirmed } from '../confirm.ts';
import { interrupted } from '../interrupt.ts';
import { EXIT, type JsonFlag, mark, print, tell } from '../output.ts';

const POLL_MS = 250;

interface Flags extends JsonFlag {
  repeats?: boolean;
  tool?: string;
  again?: boolean;
  plan?: boolean;
  yes?: boolean;
  reason?: string;
}

export async function reverse(id: string, ids: string[], flags: Flags): Promise<void> {
  const { repeats, tool, again, reason } = flags;
  const selection = { ids, repeats, tool, again };
  if (!flags.plan && !reason) throw new InputError('To reverse writes, give a reason: --reason "…".');
  const plan = await withApi((api) =>
    api('POST incidents/:id/reversals/plan', { params: { id }, body: selection }),
  );
  const lines = [
    ...describePlan(plan).map(inert),
    ...(plan.reversals.some(({ does }) => does === 'read-back') ? ['To send those again, add --again.'] : []),
    ...(repeats ? plan.review.missing.map((sentence) => `${mark('inconclusive')} ${inert(sentence)}`) : []),
  ];
  if (flags.plan || !reason) return print(flags, plan, () => lines);
  tell(`${lines.join('\n')}\n`);

  let reversals: ReversalView[] = [];
  if (plan.reversals.length > 0) {
    const api = requireServer();
    if (!flags.yes && !(await isConfirmed('reverse')))
      throw new InputError('Nothing was reversed. If the plan is right, run it again with --yes.');
    await api('POST incidents/:id/reversals', {
      params: { id },
      body: { ...selection, plan: plan.digest, reason },
    });
    reversals = await follow(api, id, new Set(plan.reversals.map(({ effect }) => effect)));
  }
  const proof = prove(
    allOf([proofOf(reversals), { status: 'holds', detail: '', uncovered: leftOpen(plan) }]),
  );
  const verdict = proof.status === 'refuted' ? 'fail' : judge('effect', proof).verdict;
  print(
    flags,
    { reversals, left: plan.left, proof },
    () => `${mark(verdict)} ${inert(proof.detail) || 'Nothing was sent.'}`,
  );
  process.exitCode = EXIT[verdict];
}

/** Tells each reversal as it ends. They go on if this is interrupted. */
async function follow(api: ApiClient, id: string, effects: ReadonlySet<string>): Promise<ReversalView[]> {
  const stopping = interrupted();
  const told = new Set<string>();
  for (;;) {
    const all = await api('GET incidents/:id/reversals', { params: { id } });
    const reversals = all.reversals.filter(({ effect }) => effects.has(effect));
    const ended = reversals.filter(({ state }) => state !== 'queued' && state !== 'sent');
    for (const { effect, tool, state, detail } of ended)
      if (told.size < told.add(effect).size)
        tell(`${effect}  ${inert(tool)}  ${state}  ${inert(detail ?? '')}`);
    if (ended.length === reversals.length) return reversals;
    if ((await Promise.race([stopping, sleep(POLL_MS + reversals.length)])) === undefined) continue;
    tell(`The reversals go on. \`firebreak incident effects ${inert(id)}\` shows how far they are.`);
    return reversals;
  }
}
