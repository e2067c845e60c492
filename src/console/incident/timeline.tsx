import { type ReactNode, useState } from 'react';
import type { IncidentView } from '../../incidents/views.ts';
import type { TimelineEntry } from '../../store/timeline.ts';
import { api } from '../api/client.ts';
import { useWrite } from '../api/hooks.ts';
import { useSession } from '../api/session.ts';
import { words } from '../parts/format.ts';
import { Panel } from '../parts/page.tsx';
import { Problem, WhyNot } from '../parts/problem.tsx';
import { Moment, Sentence } from '../parts/text.tsx';
import { StepLink } from './step-link.tsx';

const MAX_ENTRIES_AT_FIRST = 200;
/** The start of a note, if there is more to it than these six lines of eighty letters. */
const OPENING = /^(?:.{1,80}\n?|\n){0,6}/u;

/** Names one note, so that the server stores it once however often it is sent. `randomUUID` would need HTTPS. */
export function newNoteId(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join('-');
}

export function Timeline({ incident }: { incident: IncidentView }): ReactNode {
  const [showsAll, setShowsAll] = useState(false);
  const all = incident.timeline.map((entry, place) => ({ entry, place })).toReversed();
  const shown = showsAll ? all : all.slice(0, MAX_ENTRIES_AT_FIRST);
  return (
    <Panel title="Timeline" note="Newest first">
      <NoteForm incident={incident.id} />
      <ol className="rows entries" aria-label="Entries" tabIndex={0}>
        {shown.map(({ entry, place }) => (
          <Entry key={place} incident={incident} entry={entry} />
        ))}
      </ol>
      {shown.length < all.length && (
        <footer>
          <button onClick={() => setShowsAll(true)}>Show all {all.length} entries</button>
        </footer>
      )}
    </Panel>
  );
}

function NoteForm({ incident }: { incident: string }): ReactNode {
  const { mayNot } = useSession();
  const [draft, setDraft] = useState(() => ({ id: newNoteId(), text: '' }));
  const note = useWrite((body: typeof draft) =>
    api('POST incidents/:id/notes', { params: { id: incident }, body }),
  );
  // What was typed while the note was on its way stays, as the start of the next.
  const clearSent = (): void =>
    setDraft(({ text }) => ({
      id: newNoteId(),
      text: text.startsWith(draft.text) ? text.slice(draft.text.length).trimStart() : text,
    }));
  return (
    <form
      className="note-form"
      onSubmit={(event) => {
        event.preventDefault();
        if (draft.text.trim()) note.send(draft, clearSent);
      }}
    >
      <textarea
        aria-label="Note"
        placeholder="Add a note"
        rows={1}
        disabled={mayNot.act !== null}
        value={draft.text}
        onChange={({ target }) => setDraft(({ id }) => ({ id, text: target.value }))}
      />
      <button disabled={mayNot.act !== null} aria-disabled={note.isPending}>
        Add
      </button>
      <WhyNot reasons={[mayNot.act]} />
      <Problem error={note.error} />
    </form>
  );
}

function Entry({ incident, entry }: { incident: IncidentView; entry: TimelineEntry }): ReactNode {
  const { at, kind, step, actor, detail, note } = entry;
  return (
    <li className={`entry ${actor ? 'is-by-person' : ''}`}>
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
      {note && <Note text={note} />}
    </li>
  );
}

function Note({ text }: { text: string }): ReactNode {
  const [isWhole, setWhole] = useState(false);
  const [opening = ''] = OPENING.exec(text) ?? [];
  if (opening === text) return <blockquote>{text}</blockquote>;
  return (
    <blockquote>
      {isWhole ? text : `${opening.trimEnd()}…`}{' '}
      <button className="link" aria-expanded={isWhole} onClick={() => setWhole(!isWhole)}>
        {isWhole ? 'Show less' : 'Show the whole note'}
      </button>
    </blockquote>
  );
}
