import { InputError } from '../../errors.ts';
import { describeSelector } from '../../purges/selector.ts';
import { inert, timestamp } from '../../wording.ts';
import { withApi, withProject } from '../api.ts';
import { columns, type JsonFlag, print } from '../output.ts';
import { erasePinned, receiptLines } from './receipt.ts';
import { selectingOf, type SelectorFlags } from './selector.ts';

export async function add(
  flags: JsonFlag & SelectorFlags & { owner: string; reason: string; all?: boolean },
): Promise<void> {
  const scope = selectingOf(flags);
  const isNarrowed = Object.values(scope).some((part) => part !== undefined);
  if (isNarrowed === Boolean(flags.all))
    throw new InputError('Say what to keep: --subject, --trace, --agent or a window, or else --all.');
  const { owner, reason } = flags;
  const answer = await withApi((api) => api('POST holds', { body: { owner, reason, scope } }));
  print(flags, answer, () => `Placed ${answer.id}. To end it: firebreak hold release ${answer.id}`);
}

export async function list(flags: JsonFlag): Promise<void> {
  const answer = await withApi((api) => api('GET holds'));
  const rows = answer.holds.map(({ id, owner, placedAt, scope, releasedBy, reason }) => [
    id,
    owner,
    timestamp(placedAt),
    scope ? inert(describeSelector(scope)) : `released by ${releasedBy}`,
    inert(reason),
  ]);
  print(flags, answer, () =>
    rows.length > 0 ? columns([['ID', 'OWNER', 'PLACED', 'KEEPS', 'REASON'], ...rows]) : 'There is no hold.',
  );
}

export function release(id: string, flags: JsonFlag): Promise<void> {
  return withProject(async (api, project) => {
    const answer = await api('DELETE holds/:id', { params: { id } });
    print(flags, answer, () => [
      `Released ${id}.`,
      ...answer.receipts.flatMap((receipt) => ['', ...receiptLines(receipt)]),
    ]);
    erasePinned(project, answer.receipts);
  });
}
