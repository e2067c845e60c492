import type { ReactNode } from 'react';
import type { IncidentView } from '../../incidents/views.ts';
import type { TimelineEntry } from '../../store/timeline.ts';
import { api } from '../api/client.ts';
import { useWrite } from '../api/hooks.ts';
import { useSession } from '../api/session.ts';
import { onValues } from '../parts/form.tsx';
import { words } from '../parts/format.ts';
import { Panel, Problem } from '../parts/page.tsx';
import { List } from '../parts/rows.tsx';
import { Moment, Sentence } from '../parts/text.tsx';
import { StepLink } from './step-link.tsx';

export function NoteField(): ReactNode {
  return (
    <textarea name="text" aria-label="Note" placeholder="Add a note" rows={1} required maxLength={10_000} />
  );
}

export function Timeline({ incident }: { incident: IncidentView }): ReactNode {
  const { id, timeline } = incident;
  const { mayAct } = useSession();
  const note = useWrite((text: string) =>
    api('POST incidents/:id/notes', { params: { id }, body: { text } }),
  );
  return (
    <Panel title="Timeline" note="Newest first">
      {mayAct && (
        <form
          className="note-form"
          onSubmit={onValues(({ text = '' }, form) => note.mutate(text, { onSuccess: () => form.reset() }))}
        >
          <NoteField />
          <button disabled={note.isPending}>Add</button>
        </form>
      )}
      <Problem error={note.error} />
      <List label="Entries" items={timeline.toReversed()} keyOf={(_, index) => timeline.length - index}>
        {(entry) => <Entry incident={incident} entry={entry} />}
      </List>
    </Panel>
  );
}

function Entry({ incident, entry }: { incident: IncidentView; entry: TimelineEntry }): ReactNode {
  const { at, kind, step, actor, detail, note } = entry;
  return (
    <div className={`entry ${actor ? 'is-by-person' : ''}`}>
      <div className="line">
        <p className="grow">
          <strong>{words(kind)}</strong> {step && <StepLink incident={incident} step={step} />}
          {actor && <span className="muted"> by {actor}</span>}
        </p>
        <Moment at={at} />
      </div>
      {detail && (
        <p className="muted">
          <Sentence>{detail}</Sentence>
        </p>
      )}
      {note && <blockquote>{note}</blockquote>}
    </div>
  );
}
