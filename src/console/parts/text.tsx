import type { ReactNode } from 'react';
import Markdown, { type Components } from 'react-markdown';
import { useNow } from '../api/session.ts';
import { clock, moment } from './format.ts';

/** Only a time that the sentence itself gives. One in a command or an address must be read as it will be sent. */
const TIME = /(?<= (?:from|to|since|until|at) )(\d{4}-\d\d-\d\dT[\d:.]{8,12}Z)/;

/** One of the server's sentences, with what it puts in backticks set as code, and its times in the reader's zone. */
export function Sentence({ children }: { children: string }): ReactNode {
  return children
    .split(/`([^`]+)`/)
    .map((part, index) => (index % 2 ? <code key={index}>{part}</code> : <Timed key={index}>{part}</Timed>));
}

function Timed({ children }: { children: string }): ReactNode {
  return children.split(TIME).map((part, index) => {
    const at = index % 2 ? Date.parse(part) : NaN;
    return Number.isNaN(at) ? part : <Moment key={index} at={at} />;
  });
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
