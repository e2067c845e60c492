import type { UseQueryResult } from '@tanstack/react-query';
import { type ReactNode, useId, useState } from 'react';
import { hasStatus } from '../api/client.ts';
import { useSession } from '../api/session.ts';
import { Icon } from './icon.tsx';
import { busy, Status } from './status.tsx';
import { Moment, Sentence } from './text.tsx';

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
            <h1>{title}</h1>
            {beside}
          </div>
          {about && <div className="about">{about}</div>}
        </div>
        {actions && <div className="line">{actions}</div>}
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
  children: ReactNode;
}

export function Panel({ title, note, actions, id, children }: PanelProps): ReactNode {
  const heading = useId();
  return (
    <section className="panel" id={id} aria-labelledby={heading}>
      <header>
        <h2 id={heading}>{title}</h2>
        <span className="muted grow">{note}</span>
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

export function Problem({ error, children }: { error: Error | null; children?: ReactNode }): ReactNode {
  return (
    error && (
      <div className="problem" role="alert">
        <Icon name="warning" />
        <p className="grow">
          <Sentence>{error.message}</Sentence>
        </p>
        {children}
      </div>
    )
  );
}

interface LoadedProps<Data> {
  query: UseQueryResult<Data>;
  what: string;
  children: (data: Data) => ReactNode;
}

/** A read in each of its states. What has once loaded stays up through a failure, marked as old. */
export function Loaded<Data>({ query, what, children }: LoadedProps<Data>): ReactNode {
  const { data, dataUpdatedAt } = query;
  // A query with no data forgets its error each time that it tries again, and the message would blink.
  const [error, setError] = useState(query.error);
  if (!query.isPending && query.error !== error) setError(query.error);
  // The shell's banner already says so when the server is away.
  const isNews = data === undefined || !hasStatus(error, null);
  return (
    <>
      <Problem error={isNews ? error : null}>
        {data !== undefined && (
          <span>
            Last read at <Moment at={dataUpdatedAt} />
          </span>
        )}
        <button onClick={() => void query.refetch()}>Try again</button>
      </Problem>
      {data !== undefined && children(data)}
      {data === undefined && !error && (
        <div className="empty" role="status">
          <Status look={busy(`Loading ${what}…`)} />
        </div>
      )}
    </>
  );
}
