import type { StoredFields } from '../../policy/projection.ts';

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });
const DAY = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium' });

/** A span of time in its two largest units: `480 ms`, `4.8 s`, `12m 05s`, `3h 20m`. */
export function length(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))} ms`;
  return ms < 59_950 ? `${(ms / 1000).toFixed(1)} s` : clock(ms);
}

/** The same for a figure that ticks, so it has no fraction. */
export function clock(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  const [minutes, hours, days] = [
    Math.floor(seconds / 60),
    Math.floor(seconds / 3600),
    Math.floor(seconds / 86_400),
  ];
  if (minutes === 0) return `${seconds}s`;
  if (hours === 0) return `${minutes}m ${twoDigits(seconds % 60)}s`;
  return days === 0 ? `${hours}h ${twoDigits(minutes % 60)}m` : `${days}d ${hours % 24}h`;
}

/** The time in the reader's zone, with the day unless that is today, and the year unless it is this one. */
export function moment(at: number): string {
  const [then, now] = [new Date(at), new Date()];
  if (then.toDateString() === now.toDateString()) return TIME.format(at);
  return `${(then.getFullYear() === now.getFullYear() ? DAY : DATE).format(at)} ${TIME.format(at)}`;
}

/** Stored values on one line. */
export function fields(values: StoredFields): string {
  const pairs = Object.entries(values).map(
    ([name, value]) => `${name}: ${typeof value === 'string' ? value : JSON.stringify(value)}`,
  );
  return shortened(pairs.join(', '));
}

/** Cuts each pseudonym and reference to as much as tells one from another. */
export function shortened(text: string): string {
  return text.replaceAll(/\b(ps_[0-9a-f]{6}_[0-9a-f]{8})[\w.-]+/g, '$1…');
}

/** `nothing-matched` as `Nothing matched`. */
export function words(code: string): string {
  return code.charAt(0).toUpperCase() + code.slice(1).replaceAll('-', ' ');
}

export function percent(part: number, whole: number): string {
  return `${(100 * part) / Math.max(whole, 1)}%`;
}

function twoDigits(figure: number): string {
  return String(figure).padStart(2, '0');
}

/** A page's address, with each value kept to one segment: pagePath`/incidents/${id}`. */
export function pagePath(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}
