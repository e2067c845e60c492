import type { Query } from '../../server/api-client.ts';
import { count, inert, timestamp } from '../../wording.ts';
import { withApi } from '../api.ts';
import { momentSince } from '../flags.ts';
import { columns, EXIT, type JsonFlag, mark, print } from '../output.ts';

type ListFlags = JsonFlag & Omit<Query<'GET audit'>, 'since'> & { since?: string };

const PROBLEMS = {
  edited: 'was edited, or the one before it was',
  missing: 'is missing',
  rewritten: 'is not the one that the head names, so the log was rewritten up to it',
};

export async function verify(flags: JsonFlag & { head?: string }): Promise<void> {
  const { head, problems } = await withApi((api) =>
    api('GET audit/verification', { query: { head: flags.head } }),
  );
  const isIntact = problems.length === 0;
  const anchor = head.seq > 0 ? `${head.seq}:${head.hash}` : null;
  print(flags, { verdict: isIntact ? 'pass' : 'fail', head: anchor, problems }, () =>
    isIntact
      ? [
          `${mark('pass')} The audit log is intact: ${count(head.seq, 'entry', 'entries')}.`,
          ...(anchor ? [`Keep its head elsewhere, and give it to --head next time: ${anchor}`] : []),
        ]
      : problems.map(
          ({ seq, problem, rows }) =>
            `${mark('fail')} Entry ${seq} ${PROBLEMS[problem]}${rows > 1 ? `, with the ${rows - 1} after it` : ''}.`,
        ),
  );
  if (!isIntact) process.exitCode = EXIT.fail;
}

export async function list(flags: ListFlags): Promise<void> {
  const { limit, actor, action, outcome } = flags;
  const since = momentSince(flags.since);
  const answer = await withApi((api) =>
    api('GET audit', { query: { limit, actor, action, outcome, since } }),
  );
  print(flags, answer, () =>
    columns([
      ['ENTRY', 'TIME', 'ACTOR', 'ACTION', 'OBJECT', 'PURPOSE', 'OUTCOME'],
      ...answer.entries.map((row) => [
        String(row.seq),
        timestamp(row.at),
        row.actor,
        row.action,
        inert(row.object ?? ''),
        row.purpose ?? '',
        row.outcome,
      ]),
    ]),
  );
}
