import { type ReactNode, useState } from 'react';
import { describePlan } from '../../incidents/reversing/words.ts';
import type { IncidentView } from '../../incidents/views.ts';
import { count } from '../../wording.ts';
import { api } from '../api/client.ts';
import { useRead } from '../api/hooks.ts';
import { Ask, type Question } from '../parts/ask.tsx';
import { Reason } from '../parts/form.tsx';
import { Loaded } from '../parts/reading.tsx';
import { Sentences } from '../parts/sentences.tsx';

interface ReverseProps {
  incident: IncidentView;
  /** With none, the repeats are reversed, and one write of each identity stays. */
  ids: string[];
  onDone: (news: string) => void;
}

export function Reverse({ incident: { id, mayNotReverse }, ids, onDone }: ReverseProps): ReactNode {
  const selection = { ids, repeats: ids.length === 0 };
  const question: Question = {
    title: `Reverse ${selection.repeats ? 'the repeats' : count(ids.length, 'write')}`,
    confirm: 'Reverse',
    isDangerous: true,
    body: <Plan id={id} {...selection} />,
    async send({ plan, again, reason = '' }) {
      if (!plan) throw new Error('There is no plan to approve.');
      await api('POST incidents/:id/reversals', {
        params: { id },
        body: { ...selection, again: again !== undefined, plan, reason },
      });
      onDone('The reversals have begun. Each write shows how far its own has come.');
    },
  };
  return (
    <Ask question={question} whyNot={mayNotReverse}>
      {question.title}
    </Ask>
  );
}

function Plan({ id, ...selection }: { id: string; ids: string[]; repeats: boolean }): ReactNode {
  const [again, setAgain] = useState(false);
  const reading = useRead(
    'POST incidents/:id/reversals/plan',
    { params: { id }, body: { ...selection, again } },
    { gcTime: 0 },
  );
  return (
    <>
      <Loaded reading={reading} what="the plan">
        {(plan) => (
          <>
            <Sentences
              label="Plan"
              of={[...describePlan(plan), ...(selection.repeats ? plan.review.missing : [])]}
            />
            {plan.reversals.length > 0 && <input type="hidden" name="plan" value={plan.digest} />}
          </>
        )}
      </Loaded>
      {(again || reading.data?.reversals.some(({ does }) => does === 'read-back')) && (
        <label className="line">
          <input type="checkbox" name="again" checked={again} onChange={() => setAgain(!again)} />
          Send again those that do not read back as undone
        </label>
      )}
      <Reason />
    </>
  );
}
