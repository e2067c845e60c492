// When a record was made, as a service or a spreadsheet writes that.
import type { Records } from '../../config/tools.ts';
import { InputError } from '../../errors.ts';

const TIME = /^(.+?),?[T ](\d\d?):(\d\d(?::\d\d(?:\.\d+)?)?) ?([AP]M)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?$/i;
/** In seconds, this is the year 5138. In milliseconds it is 1973. */
const MOST_SECONDS = 1e11;
const zoneFormats = new Map<string, Intl.DateTimeFormat>();

/**
 * Milliseconds since 1970. A time that names no zone is in `zone`, or else UTC.
 * @throws InputError with the end of a sentence.
 */
export function timeOf(value: unknown, { dates, zone }: Pick<Records, 'dates' | 'zone'> = {}): number {
  const text = typeof value === 'number' || typeof value === 'string' ? String(value).normalize('NFKC') : '';
  if (/^\d{9,13}(\.\d+)?$/.test(text))
    return Math.round(Number(text) * (Number(text) < MOST_SECONDS ? 1000 : 1));
  const [, date = '', hour, rest, half, named = ''] = TIME.exec(text) ?? [];
  const hours = half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour);
  const offset = /\d/.test(named) ? `${named.slice(0, 3)}:${named.slice(3).replace(':', '') || '00'}` : 'Z';
  const time = Date.parse(`${isoDate(date, dates)}T${twoDigits(hours)}:${rest}${offset}`);
  if (time >= 0) return zone && !named ? time - offsetOf(zone, time - offsetOf(zone, time)) : time;
  throw new InputError('is not a time such as 2026-03-01 12:00:00, or seconds since 1970');
}

/** How far a zone's clocks are ahead of UTC at that time. */
function offsetOf(timeZone: string, time: number): number {
  const format =
    zoneFormats.get(timeZone) ?? new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  zoneFormats.set(timeZone, format);
  const [offset = 'Z'] = /[+-]\d\d:\d\d/.exec(format.format(time)) ?? [];
  return -Date.parse(`1970-01-01T00:00${offset}`);
}

function isoDate(text: string, dates: Records['dates']): string | undefined {
  const [, first, mark, second, last] = /^(\d{1,4})([-/.])(\d\d?)\2(\d{1,4})$/.exec(text) ?? [];
  if (first === undefined || last === undefined) {
    const named = /\b[a-z]{3,9}\b.*\d{4}$/i.test(text) ? Date.parse(`${text} UTC`) : NaN;
    return Number.isNaN(named) ? undefined : new Date(named).toISOString().slice(0, 10);
  }
  const [a, b, c] = [Number(first), Number(second), Number(last)];
  if (first.length === 4) return `${a}-${twoDigits(b)}-${twoDigits(c)}`;
  if (!dates && mark !== '.' && a <= 12 && b <= 12 && a !== b)
    throw new InputError(
      'may have its day or its month first. Set `records.dates` to day-first or month-first',
    );
  const isDayFirst = dates ? dates === 'day-first' : mark === '.' || a > 12;
  const [day, month] = isDayFirst ? [a, b] : [b, a];
  return `${c < 100 ? 2000 + c : c}-${twoDigits(month)}-${twoDigits(day)}`;
}

function twoDigits(number: number): string {
  return String(number).padStart(2, '0');
}
