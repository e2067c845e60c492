import type { ReactNode } from 'react';
import Markdown, { type Components } from 'react-markdown';
import { useNow } from '../api/session.ts';
import { clock, moment } from './format.ts';

/** One of the server's sentences, with the commands that it puts in backticks set as code. */
export function Sentence({ children }: { children: string }): ReactNode {
  return children
    .split(/`([^`]+)`/)
    .map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}

// An image would be a request to somewhere else, so it becomes a link.
const MARKDOWN: Components = {
  a: ({ href, children }) => (
    <a href={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  ),
  img: ({ src, alt }) => (
    <a href={src} target="_blank" rel="noreferrer">
      {alt || 'Image'}
    </a>
  ),
};

/** A runbook's Markdown. HTML in it stays text. */
export function Guidance({ children }: { children: string }): ReactNode {
  return (
    <div className="markdown">
      <Markdown components={MARKDOWN}>{children}</Markdown>
    </div>
  );
}

export function Moment({ at }: { at: number }): ReactNode {
  const iso = new Date(at).toISOString();
  return (
    <time dateTime={iso} title={iso}>
      {moment(at)}
    </time>
  );
}

/** A ticking count of the time since a moment, or left until one. */
export function Ticking(props: { since: number } | { until: number }): ReactNode {
  const now = useNow();
  return <span className="figure">{clock('since' in props ? now - props.since : props.until - now)}</span>;
}
