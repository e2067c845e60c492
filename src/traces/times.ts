const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];

const DAYS = [
  /^(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)/,
  /^(?<year>\d{4})(?<month>\d\d)(?<day>\d\d)(?=T)/i,
  /^(?:[a-z]{3,9},? )?(?<day>\d\d?)[ -](?<month>[a-z]{3})[a-z]*\.?,?[ -](?<year>\d{4})/i,
  /^(?:[a-z]{3,9},? )?(?<month>[a-z]{3})[a-z]*\.? (?<day>\d\d?),? (?<year>\d{4})/i,
];
const CLOCK = /^(?:T|,? )(\d\d?):?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?(?:\s?([AP])M)?/i;
/** Go, Java and JavaScript print the zone's name after its offset. */
const ZONE = /^ ?(?:Z|UTC|GMT)?(?:([+-])(\d\d?)(?::?([0-5]\d))?(?: [A-Z]{3,5}| \(.+\))?)?(?:\[.+\])?$/i;
const EPOCH = /^(\d+)(?:\.(\d+))?$/;
const NANOS = /^[1-8]\d{18}$/;
const MAX_LENGTH = 100;

/** A time in microseconds since 1970, if it is one that an event can hold. */
function isMicros(time: number): boolean {
  return Number.isSafeInteger(time) && time >= 0;
}

/**
 * A time as microseconds since 1970, or nothing if it cannot be read without a guess, as `03/04/2025` cannot.
 * Vendors leave the zone out when they mean UTC.
 */
export function readTime(value: unknown): number | undefined {
  // OTLP's nanoseconds, which a large import reads millions of.
  if (typeof value === 'string' && NANOS.test(value)) return Number(value.slice(0, 16));
  const text = typeof value === 'number' || typeof value === 'string' ? String(value).trim() : '';
  if (text.length > MAX_LENGTH) return undefined;
  const [, whole, fraction = ''] = EPOCH.exec(text) ?? [];
  const time = whole === undefined ? ofCalendar(text) : ofEpoch(whole, fraction);
  return isMicros(time) ? time : undefined;
}

/** From 2001 to 2286, a count since 1970 has 10 digits in seconds, 13 in milliseconds, and so on. */
function ofEpoch(whole: string, fraction: string): number {
  return [10, 13, 16, 19].includes(whole.length)
    ? Number((whole + fraction).padEnd(16, '0').slice(0, 16))
    : NaN;
}

function ofCalendar(text: string): number {
  let date: RegExpExecArray | null = null;
  for (const spelling of DAYS) date ??= spelling.exec(text);
  if (!date) return NaN;
  const { year, month = '', day } = date.groups ?? {};
  const monthIndex = (Number(month) || MONTHS.indexOf(month.toLowerCase()) + 1) - 1;
  const midnight = new Date(Date.UTC(Number(year), monthIndex, Number(day)));
  // A date rolls 30 February over into March.
  if (midnight.getUTCMonth() !== monthIndex || midnight.getUTCFullYear() !== Number(year)) return NaN;

  const rest = text.slice(date[0].length);
  const [clock = '', hour = 0, minute = 0, second = 0, fraction = '', half] = CLOCK.exec(rest) ?? [];
  const zone = ZONE.exec(rest.slice(clock.length));
  if (!zone || Number(hour) > 23 || Number(minute) > 59 || Number(second) > 60) return NaN;
  const hours = half ? (Number(hour) % 12) + (half.toUpperCase() === 'P' ? 12 : 0) : Number(hour);
  const [, sign, zoneHours = 0, zoneMinutes = 0] = zone;
  const offset = (sign === '-' ? -1 : 1) * (Number(zoneHours) * 60 + Number(zoneMinutes));
  const seconds = (hours * 60 + Number(minute) - offset) * 60 + Number(second);
  return midnight.getTime() * 1000 + seconds * 1e6 + Number(fraction.padEnd(6, '0').slice(0, 6));
}
