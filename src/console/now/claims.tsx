import type { ReactNode } from 'react';
import type { Finding } from '../../claims/settle.ts';
import { count } from '../../wording.ts';
import { api } from '../api/client.ts';
import { useRead } from '../api/hooks.ts';
import { useSession } from '../api/session.ts';
import { Ask, type Question } from '../parts/ask.tsx';
import { Choices, optionsOf, picked } from '../parts/form.tsx';
import { moment } from '../parts/format.ts';
import { Loaded } from '../parts/reading.tsx';

const FINDINGS: Record<Finding, string> = {
  happened: 'The agent may not make it again.',
  'not-happened': 'The agent may make it again.',
  undone: 'It happened and was taken back, so the agent may make it again.',
};

/** The `once` writes that nobody knows the outcome of. Each holds its retries back until a person settles it. */
export function Unsettled({ agent, writes }: { agent: string; writes: number }): ReactNode {
  const { mayNot } = useSession();
  const settle: Question = {
    title: `Settle a write of ${agent}`,
    confirm: 'Settle',
    body: <ClaimChoice agent={agent} />,
    send: ({ id = '', finding }) =>
      api('POST claims/:id/settle', { params: { id }, body: { finding: picked(FINDINGS, finding) } }),
  };
  return (
    writes > 0 && (
      <div className="line held">
        <p className="grow">
          {count(writes, 'write has', 'writes have')} an unknown outcome, so the agent may not try again.
        </p>
        <Ask question={settle} whyNot={mayNot.act}>
          Settle
        </Ask>
      </div>
    )
  );
}

function ClaimChoice({ agent }: { agent: string }): ReactNode {
  const claims = useRead('GET claims', { query: { agent, reveal: 'true' } }, { gcTime: 0 });
  return (
    <Loaded reading={claims} what="the writes">
      {({ unsettled }) => (
        <>
          <Choices
            legend="Which write did you look up at the service?"
            name="id"
            options={unsettled.map(({ id, tool, claimedAt, args, retriedWith, input }) => [
              id,
              `${tool} at ${moment(claimedAt)}`,
              (args ?? retriedWith ?? input)
                ? JSON.stringify(args ?? retriedWith ?? input)
                : 'Its trace was not stored. Its arguments show here once its job is tried again.',
            ])}
          />
          <Choices legend="What did you find?" name="finding" options={optionsOf(FINDINGS)} />
        </>
      )}
    </Loaded>
  );
}
