import { type ReactNode, useState } from 'react';
import { decodeText } from '../../text.ts';
import { count } from '../../wording.ts';
import { api } from '../api/client.ts';
import { useSession } from '../api/session.ts';
import { Ask, type Question } from '../parts/ask.tsx';
import { Choices, Field, Select } from '../parts/form.tsx';

export function Reconcile({
  incident: id,
  onDone,
}: {
  incident: string;
  onDone: (news: string) => void;
}): ReactNode {
  const question: Question = {
    title: 'Reconcile with the services',
    confirm: 'Reconcile',
    body: <Source />,
    async send({ tool }, form) {
      const file = form.get('file');
      const body = file instanceof File ? { tool, file: await textOf(file), savedAt: file.lastModified } : {};
      const { tools, missing } = await api('POST incidents/:id/reconciliations', { params: { id }, body });
      const read = tools.flatMap(({ tool: name, counts }) =>
        counts
          ? `${count(counts.records, 'record')} of ${name}: ${counts.repeated} repeated, ${counts.unseen} unseen by the guard. ${count(counts.noEffect, 'captured write')} left no record.`
          : [],
      );
      onDone([...read, ...missing].join(' '));
    },
  };
  return (
    <Ask question={question} whyNot={useSession().mayNot.act}>
      Reconcile
    </Ask>
  );
}

async function textOf(file: File): Promise<string> {
  const bytes = new Uint8Array(await file.arrayBuffer());
  try {
    return decodeText(bytes);
  } catch {
    throw new Error(`${file.name} is not UTF-8 text. Save it as UTF-8.`);
  }
}

function Source(): ReactNode {
  const { tools } = useSession();
  const [source, setSource] = useState('records');
  return (
    <>
      <p className="muted">
        A service’s own records show which writes of unknown outcome landed, and which writes no guard saw.
      </p>
      <Choices
        legend="Read the records from"
        name="source"
        initial={source}
        onChange={setSource}
        options={[
          ['records', 'The services', 'For each tool that says where its records are listed.'],
          ['file', 'An export', 'A CSV or JSON file that you saved from one service.'],
        ]}
      />
      {source === 'file' && (
        <>
          <Select label="Tool" name="tool" options={tools.map((tool) => [tool, tool])} required />
          <Field label="File" name="file" type="file" required />
        </>
      )}
    </>
  );
}
