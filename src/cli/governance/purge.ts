import { createInterface } from 'node:readline/promises';
import { InputError } from '../../errors.ts';
import { type Client, route } from '../../server/client.ts';
import type { PurgePlan } from '../../traces/purge/plan.ts';
import type { Receipt } from '../../traces/purge/receipt.ts';
import type { Expired } from '../../traces/purge/retention.ts';
import { describeSelector } from '../../traces/purge/selector.ts';
import { count, inert, timestamp } from '../../wording.ts';
import { withApi, withProject } from '../door.ts';
import { columns, EXIT, type JsonFlag, print, tell } from '../output.ts';
import { erasePinned, outOfReachLines, receiptLines, verdictOf } from './receipt.ts';
import { selectingOf, type SelectorFlags } from './selector.ts';

interface StartFlags extends JsonFlag, SelectorFlags {
  store?: string[];
  plan?: boolean;
  yes?: boolean;
  purpose: string;
}

export async function start(flags: StartFlags): Promise<void> {
  const request = { selector: selectingOf(flags), stores: flags.store };
  const plan = await withApi((api) =>
    api.post<PurgePlan>(route`purges/plan?purpose=${flags.purpose}`, request),
  );
  if (flags.plan) return print(flags, plan, () => [...planLines(plan), ...outOfReachLines(plan.outOfReach)]);
  tell(`${planLines(plan).join('\n')}\n`);
  if (!flags.yes && !(await isConfirmed()))
    throw new InputError('Nothing was deleted. If the counts are right, run it again with --yes.');
  // The window that was counted is the one that is deleted, however long the answer took.
  const selector = request.selector.traces ? request.selector : plan.selector;
  await printReceipt(flags, (api) =>
    api.post(route`purges?purpose=${flags.purpose}`, { ...request, selector }),
  );
}

export function show(id: string, flags: JsonFlag): Promise<void> {
  return printReceipt(flags, (api) => api.get(route`purges/${id}`));
}

export function retry(id: string, flags: JsonFlag & { compact?: boolean }): Promise<void> {
  return printReceipt(flags, (api) => api.post(route`purges/${id}/passes`, { compact: flags.compact }));
}

export async function accept(id: string, name: string, flags: JsonFlag & { reason: string }): Promise<void> {
  const receipt = await withApi((api) =>
    api.post<Receipt>(route`purges/${id}/stores/${name}/accept`, { reason: flags.reason }),
  );
  print(flags, receipt, () => receiptLines(receipt));
}

export async function list(flags: JsonFlag & { limit: string }): Promise<void> {
  const answer = await withApi((api) => api.get<{ receipts: Receipt[] }>('purges', { limit: flags.limit }));
  const rows = answer.receipts.map(({ id, requestedAt, requestedBy, incident, stores }) => [
    id,
    timestamp(requestedAt),
    requestedBy,
    incident ?? '-',
    stores.map(({ name, state }) => `${name} ${state}`).join(', '),
  ]);
  print(flags, answer, () =>
    rows.length > 0
      ? columns([['ID', 'TIME', 'BY', 'INCIDENT', 'STORES'], ...rows])
      : 'Nothing has been purged.',
  );
}

export async function expired(flags: JsonFlag): Promise<void> {
  const answer = await withApi((api) => api.post<Expired>('retention'));
  print(flags, answer, () => [
    `Deleted ${count(answer.traces, 'trace')}, and the evidence of ${count(answer.evidence, 'incident')}.`,
    ...(answer.kept > 0 ? [`Kept ${count(answer.kept, 'trace')} for a hold or an open incident.`] : []),
  ]);
}

function printReceipt(flags: JsonFlag, fetch: (api: Client) => Promise<Receipt>): Promise<void> {
  return withProject(async (api, project) => {
    const receipt = await fetch(api);
    print(flags, receipt, () => receiptLines(receipt));
    erasePinned(project, [receipt]);
    process.exitCode = EXIT[verdictOf(receipt.stores)];
  });
}

function planLines({ selector, stores, skipped, holds }: PurgePlan): string[] {
  return [
    `To purge: ${inert(describeSelector(selector))}`,
    ...columns(
      [
        ...stores.map(({ name, found, detail }) => [
          name,
          found === null ? detail : [count(found, 'record'), detail].filter(Boolean).join('. '),
        ]),
        ...skipped.map((name) => [name, 'It cannot be searched for this.']),
      ],
      '  ',
    ),
    ...holds.map(({ id, owner }) => `What ${id} (${owner}) covers stays until it is released.`),
  ];
}

async function isConfirmed(): Promise<boolean> {
  if (!process.stdin.isTTY) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question('This cannot be undone. Type "purge" to go on: ').catch(() => null);
  terminal.close();
  // Ctrl-C and Ctrl-D leave the cursor after the question.
  if (answer === null) tell('');
  return answer?.trim() === 'purge';
}
