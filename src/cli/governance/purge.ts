import { InputError } from '../../errors.ts';
import type { Purpose } from '../../roles.ts';
import type { ApiClient } from '../../server/api-client.ts';
import type { Receipt } from '../../purges/receipt.ts';
import { verdictOf } from '../../purges/states.ts';
import { count, timestamp } from '../../wording.ts';
import { withApi, withProject } from '../api.ts';
import { isConfirmed } from '../confirm.ts';
import { columns, EXIT, type JsonFlag, print, tell } from '../output.ts';
import { planLines } from './plan.ts';
import { erasePinned, outOfReachLines, receiptLines } from './receipt.ts';
import { selectingOf, type SelectorFlags } from './selector.ts';

interface StartFlags extends JsonFlag, SelectorFlags {
  store?: string[];
  after?: string;
  plan?: boolean;
  list?: boolean;
  yes?: boolean;
  purpose: Purpose;
}

export async function start(flags: StartFlags): Promise<void> {
  const { after, store, purpose } = flags;
  const asked = selectingOf(flags);
  if (after !== undefined && (store || Object.values(asked).some((part) => part !== undefined)))
    throw new InputError('--after takes its subjects and stores from that purge. Give it alone.');
  const request = after === undefined ? { selector: asked, stores: store } : { after };
  const plan = await withApi((api) => api('POST purges/plan', { query: { purpose }, body: request }));
  const lines = planLines(plan, flags.list);
  if (flags.plan) return print(flags, plan, () => [...lines, ...outOfReachLines(plan.outOfReach)]);
  tell(`${lines.join('\n')}\n`);
  if (!flags.yes && !(await isConfirmed('purge')))
    throw new InputError('Nothing was deleted. If the counts are right, run it again with --yes.');

  // The window, the stores and the names that were shown bound the deletion, however long the answer took.
  const confirmed = {
    selector: asked.traces ? asked : plan.selector,
    stores: [...plan.stores.map(({ name }) => name), ...plan.skipped],
    confirmed: plan.stores,
  };
  await printReceipt(flags, async (api) => {
    const receipt = await api('POST purges', { query: { purpose }, body: confirmed });
    if (after !== undefined) await api('POST purges/:id/passes', { params: { id: after } });
    return receipt;
  });
}

export function show(id: string, flags: JsonFlag): Promise<void> {
  return printReceipt(flags, (api) => api('GET purges/:id', { params: { id } }));
}

export function retry(id: string, flags: JsonFlag & { compact?: boolean }): Promise<void> {
  return printReceipt(flags, (api) =>
    api('POST purges/:id/passes', { params: { id }, body: { compact: flags.compact } }),
  );
}

export async function accept(id: string, name: string, flags: JsonFlag & { reason: string }): Promise<void> {
  const receipt = await withApi((api) =>
    api('POST purges/:id/stores/:name/accept', { params: { id, name }, body: { reason: flags.reason } }),
  );
  print(flags, receipt, () => receiptLines(receipt));
}

export async function list(flags: JsonFlag & { limit: string }): Promise<void> {
  const answer = await withApi((api) => api('GET purges', { query: { limit: flags.limit } }));
  const rows = answer.receipts.map(({ id, requestedAt, requestedBy, incident, stores, isSuperseded }) => [
    id,
    timestamp(requestedAt),
    requestedBy,
    incident ?? '-',
    isSuperseded ? 'superseded' : stores.map(({ name, state }) => `${name} ${state}`).join(', '),
  ]);
  print(flags, answer, () =>
    rows.length > 0
      ? columns([['ID', 'TIME', 'BY', 'INCIDENT', 'STORES'], ...rows])
      : 'Nothing has been purged.',
  );
}

export async function expired(flags: JsonFlag): Promise<void> {
  const answer = await withApi((api) => api('POST retention'));
  print(flags, answer, () => [
    `Deleted ${count(answer.traces, 'trace')}, and the evidence of ${count(answer.evidence, 'incident')}.`,
    ...(answer.kept > 0 ? [`Kept ${count(answer.kept, 'trace')} for a hold or an open incident.`] : []),
  ]);
}

function printReceipt(flags: JsonFlag, fetch: (api: ApiClient) => Promise<Receipt>): Promise<void> {
  return withProject(async (api, project) => {
    const receipt = await fetch(api);
    print(flags, receipt, () => receiptLines(receipt));
    erasePinned(project, [receipt]);
    process.exitCode = EXIT[verdictOf(receipt.stores)];
  });
}
