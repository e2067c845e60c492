import type { LimitUse } from '../../claims/review.ts';
import type { Finding } from '../../claims/settle.ts';
import { isRecord, mapText } from '../../data.ts';
import { InputError } from '../../errors.ts';
import { withoutSeal } from '../../policy/keyring.ts';
import type { Api } from '../../server/routes/index.ts';
import { count, figure, formatDuration, inert, timestamp } from '../../wording.ts';
import { withApi } from '../api.ts';
import { columns, EXIT, type JsonFlag, mark, print, tell } from '../output.ts';

type Listing = Api['GET claims']['answer'];

interface ListFlags extends JsonFlag {
  agent?: string;
  limit: string;
  reveal?: boolean;
}

interface SettleFlags extends JsonFlag {
  happened?: boolean;
  notHappened?: boolean;
  undone?: boolean;
}

export async function list({ agent, limit, reveal, ...flags }: ListFlags): Promise<void> {
  const query = { agent, limit, reveal: reveal ? 'true' : undefined };
  const listing = await withApi((api) => api('GET claims', { query }));
  print(flags, listing, () => [
    ...describeUnsettled(listing.unsettled),
    ...describeObserved(listing.observed),
    ...(listing.isCut ? ['', 'There are more. Raise --limit to see them.'] : []),
    ...(listing.limits.length > 0
      ? ['', 'Limits in use:', ...columns(listing.limits.map(rowOfLimit), '  ')]
      : []),
  ]);
}

/** One that cannot be settled stops no other. */
export async function settle(ids: string[], flags: SettleFlags): Promise<void> {
  const body = { finding: findingOf(flags) };
  await withApi(async (api) => {
    const settled: Api['POST claims/:id/settle']['answer'][] = [];
    for (const id of ids) {
      try {
        settled.push(await api('POST claims/:id/settle', { params: { id }, body }));
      } catch (error) {
        if (ids.length === 1 || !(error instanceof InputError)) throw error;
        tell(error.message);
        process.exitCode = EXIT.badInput;
      }
    }
    print(flags, { settled }, () =>
      settled.map(
        ({ id, agent, tool, isLetGo }) =>
          `${mark('pass')} ${id}: ${isLetGo ? `${agent} may make this ${inert(tool)} again. Deliver its job again if it is still wanted.` : `this ${inert(tool)} counts as made, and a repeat of it stays refused.`}`,
      ),
    );
  });
}

type Write = Listing['unsettled'][number];

const HOW_TO_NAME =
  "  A pod that dies may take a write's arguments with it. Deliver its jobs again: the write is refused, and its arguments then show here.";

function findingOf({ happened, notHappened, undone }: SettleFlags): Finding {
  if (happened) return 'happened';
  if (notHappened) return 'not-happened';
  if (undone) return 'undone';
  throw new InputError('Look at the service, then give --happened, --not-happened or --undone.');
}

function describeUnsettled(writes: Listing['unsettled']): string[] {
  if (writes.length === 0) return ['No claimed write has an unknown outcome.'];
  const isAnyBare = writes.some(({ args, retriedWith }) => !args && !retriedWith);
  return [
    `${mark('inconclusive')} ${count(writes.length, 'write')} may or may not have happened, and will not be sent again until you say which:`,
    ...columns(writes.map(rowOfWrite), '  '),
    '  Look for each at its service, then run `firebreak claims settle ID --happened`, or `--not-happened`.',
    ...(isAnyBare ? [HOW_TO_NAME] : []),
  ];
}

function describeObserved(writes: Listing['observed']): string[] {
  if (writes.length === 0) return [];
  const rows = writes.map((write) => [write.wouldRefuse ?? '', ...rowOfWrite(write)]);
  return ['', `${count(writes.length, 'write')} would have been refused:`, ...columns(rows, '  ')];
}

function rowOfWrite(write: Write): string[] {
  const { id, claimedAt, agent, tool, trace } = write;
  return [
    id,
    timestamp(claimedAt),
    agent,
    inert(tool),
    trace ? `trace ${trace}` : 'no trace to show',
    describeArguments(write),
  ];
}

function describeArguments({ args, retriedWith, input }: Write): string {
  if (args) return fieldsOf(args);
  if (retriedWith) return `tried again with ${fieldsOf(retriedWith)}`;
  return isRecord(input) && Object.keys(input).length > 0
    ? `in a run with ${fieldsOf(input)}`
    : 'no arguments to show';
}

function fieldsOf(fields: unknown): string {
  const shown = mapText(fields, withoutSeal);
  const pairs = Object.entries(isRecord(shown) ? shown : {});
  return inert(pairs.map(([name, value]) => `${name}=${JSON.stringify(value)}`).join(' ')) || 'no kept field';
}

function rowOfLimit({ agent, tool, sum, used, max, perMs }: LimitUse): string[] {
  const [usedText, maxText] = [used, max].map(figure);
  return [
    agent,
    inert(tool),
    `${usedText} of ${maxText} ${inert(sum ?? 'calls')} in the last ${formatDuration(perMs)}`,
  ];
}
