import { type ReactNode, useId } from 'react';
import type { Reading } from '../api/hooks.ts';
import { useSession } from '../api/session.ts';
import { Age } from './reading.tsx';

interface PageProps {
  title: string;
  beside?: ReactNode;
  about?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, beside, about, actions, children }: PageProps): ReactNode {
  const { isDrill } = useSession();
  return (
    <>
      <title>{`${isDrill ? '[Drill] ' : ''}${title} · Firebreak`}</title>
      <header className="page-head">
        <div>
          <div className="line">
            <h1 tabIndex={-1}>{title}</h1>
            {beside}
          </div>
          {about && <div className="about">{about}</div>}
        </div>
        {actions && <div className="line actions">{actions}</div>}
      </header>
      {children}
    </>
  );
}

interface PanelProps {
  title: string;
  note?: ReactNode;
  actions?: ReactNode;
  id?: string;
  /** The read that it shows, whose age it then gives. */
  reading?: Reading<unknown>;
  children: ReactNode;
}

export function Panel({ title, note, actions, id, reading, children }: PanelProps): ReactNode {
  const heading = useId();
  return (
    <section className="panel" id={id} aria-labelledby={heading}>
      <header>
        <h2 id={heading} tabIndex={-1}>
          {title}
        </h2>
        <span className="muted grow">{note}</span>
        {reading && <Age of={reading} />}
        {actions}
      </header>
      {children}
    </section>
  );
}

/** What stands in for content that is not there, and says what to do next. */
export function Empty({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}
