// A record's raw values, as the types that the policy declares. An export has only text.
import { isOfType } from '../../config/tools.ts';
import { InputError } from '../../errors.ts';
import type { ValueType } from '../../policy/value-types.ts';

/** What a spreadsheet makes of a long id, of which the last digits are then lost. */
const ROUNDED = /^\d[.,]\d+E\+\d+$/i;
const TIME =
  /^(\d{4})[-/](\d\d)[-/](\d\d)[T ](\d\d?):(\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?$/i;
/** In seconds, this is the year 5138. In milliseconds it is 1973. */
const MOST_SECONDS = 1e11;

/** @throws InputError with the end of a sentence, for a value that could be read in two ways or in none. */
export function typed(value: unknown, type: ValueType | undefined): unknown {
  if (typeof value !== 'string') return value;
  if (value === '') return undefined;
  if (isOfType(type, 'int', 'number')) return numberOf(value, isOfType(type, 'int'));
  if (type === 'bool') return /^(true|false)$/i.test(value) ? value.toLowerCase() === 'true' : value;
  if (typeof type === 'object' && 'enum' in type)
    return type.enum.find((member) => String(member).toLowerCase() === value.toLowerCase()) ?? value;
  if (ROUNDED.test(value)) throw new InputError('was rounded by a spreadsheet. Export that column as text');
  return value;
}

/** Milliseconds since 1970. A time with no zone is UTC. */
export function timeOf(value: unknown): number {
  const text = typeof value === 'number' || typeof value === 'string' ? String(value) : '';
  if (/^\d{9,13}(\.\d+)?$/.test(text))
    return Math.round(Number(text) * (Number(text) < MOST_SECONDS ? 1000 : 1));
  const [, year, month, day, hour = '', rest, zone = 'Z'] = TIME.exec(text) ?? [];
  const offset = /\d/.test(zone) ? `${zone.slice(0, 3)}:${zone.slice(3).replace(':', '') || '00'}` : 'Z';
  const time = Date.parse(`${year}-${month}-${day}T${hour.padStart(2, '0')}:${rest}${offset}`);
  if (time >= 0) return time;
  throw new InputError('is not a time such as 2026-03-01 12:00:00, or seconds since 1970');
}

function numberOf(text: string, isWhole: boolean): number {
  const bare = text
    .normalize('NFKC')
    .replaceAll(/[\p{Sc}\s'’]|^[A-Z]{3}\b|\b[A-Z]{3}$/gu, '')
    .replace(/^\((.*)\)$/, '-$1')
    .replace('−', '-');
  // No whole number has three decimals, so there the mark can only group thousands.
  if (/^[+-]?[1-9]\d{0,2}[.,]\d{3}$/.test(bare) && (isWhole || bare.includes(','))) {
    if (!isWhole)
      throw new InputError('has a comma that may mark thousands or decimals. Export plain numbers');
    return Number(bare.replace(/[.,]/, ''));
  }
  const [, whole, decimals = '0'] =
    /^([+-]?\d+)(?:[.,](\d+))?$/.exec(bare) ??
    /^([+-]?\d{1,3}(?:,\d{2,3})+)(?:\.(\d+))?$/.exec(bare) ??
    /^([+-]?\d{1,3}(?:\.\d{3})+)(?:,(\d+))?$/.exec(bare) ??
    [];
  if (whole === undefined) throw new InputError('is not a number');
  return Number(`${whole.replaceAll(/[.,]/g, '')}.${decimals}`);
}
