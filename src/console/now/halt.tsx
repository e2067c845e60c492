import { type ReactNode, useState } from 'react';
import { describeScope } from '../../policy/describe-scope.ts';
import { api } from '../api/client.ts';
import { useLive, useRead } from '../api/hooks.ts';
import { useSession } from '../api/session.ts';
import { Ask, type Question } from '../parts/ask.tsx';
import { Choices, Field } from '../parts/form.tsx';
import { Icon } from '../parts/icon.tsx';
import { Sentences } from '../parts/sentences.tsx';

export function HaltButton({ agent }: { agent: string }): ReactNode {
  const question: Question = {
    title: `Halt ${agent}?`,
    confirm: 'Halt now',
    isDangerous: true,
    body: <ScopeChoice agent={agent} />,
    send({ scope, others = '' }, form) {
      const ticked = form.getAll('tool').filter((tool) => typeof tool === 'string');
      const tools = [...ticked, ...others.split(/[\s,]+/).filter(Boolean)];
      if (scope === 'tools' && tools.length === 0) throw new Error('Tick or type at least one tool.');
      return api('POST agents/:name/halt', {
        params: { name: agent },
        body: { scope: scope === 'tools' ? tools : scope === 'all' ? 'all' : 'writes' },
      });
    },
  };
  return (
    <Ask className="halt" question={question} whyNot={useSession().mayNot.halt}>
      <Icon name="pause" />
      Halt<span className="unseen"> {agent}</span>
    </Ask>
  );
}

/** It waits for neither of its reads, since a halt must be possible without them. */
function ScopeChoice({ agent: name }: { agent: string }): ReactNode {
  const [scope, setScope] = useState('writes');
  const halts = useLive('GET agents/:name/card', { params: { name } }).data?.halts ?? [];
  const tools = useRead('GET agents/:name/activity', { params: { name } }).data?.tools ?? [];
  return (
    <>
      {halts.length > 0 && (
        <div className="held">
          <strong>Already halted</strong>
          <Sentences
            label="Halts in force"
            of={halts.map((halt) => `${halt.holder} halts ${describeScope(halt.scope)}.`)}
          />
          <small>Yours adds to these, and stays when they are released.</small>
        </div>
      )}
      <Choices
        legend="What to stop"
        name="scope"
        initial={scope}
        onChange={setScope}
        options={[
          ['writes', 'Every write', 'Reads and replies go on.'],
          ['all', 'Every run', 'For a leak that can leave in a reply.'],
          ['tools', 'Named tools', 'The other tools go on.'],
        ]}
      />
      {scope === 'tools' && (
        <>
          {tools.length > 0 && (
            <Choices
              legend="Tools"
              name="tool"
              takesMany
              options={tools.map((tool) => [
                tool.name,
                tool.name,
                tool.isUsed ? `${name} has written with it.` : `A ${tool.effect}.`,
              ])}
            />
          )}
          <Field label="Other tools" name="others" hint="Separate them with commas." />
        </>
      )}
    </>
  );
}
