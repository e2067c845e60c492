// A record's raw values, as the types that the policy declares. An export has only text.
import { isOfType } from '../../config/tools.ts';
import { InputError } from '../../errors.ts';
import type { ValueType } from '../../policy/value-types.ts';

/** What a spreadsheet makes of a long id, of which the last digits are then lost. */
const ROUNDED = /^\d[.,]\d+E\+\d+$/i;
/** How a tool writes that it has no number. */
const NO_NUMBER = /^(n\/?a|nan|null|none|-)$/i;

/** @throws InputError with the end of a sentence, for a value that could be read in two ways or in none. */
export function typed(value: unknown, type: ValueType | undefined): unknown {
  if (typeof value !== 'string') return value;
  if (value === '') return undefined;
  if (isOfType(type, 'int', 'number'))
    return NO_NUMBER.test(value) ? undefined : numberOf(value, isOfType(type, 'int'));
  if (type === 'bool') return /^(true|false)$/i.test(value) ? value.toLowerCase() === 'true' : value;
  if (typeof type === 'object' && 'enum' in type)
    return type.enum.find((member) => String(member).toLowerCase() === value.toLowerCase()) ?? value;
  if (ROUNDED.test(value)) throw new InputError('was rounded by a spreadsheet. Export that column as text');
  return value;
}

function numberOf(text: string, isWhole: boolean): number {
  const bare = text
    .normalize('NFKC')
    .replaceAll(/[\p{Sc}\s'’]|^[A-Z]{3}\b|\b[A-Z]{3}$/gu, '')
    .replace(/^\((.*)\)$/, '-$1')
    .replace('−', '-');
  if (/^-?\d(\.\d+)?e[+-]?\d{1,2}$/i.test(bare)) return Number(bare);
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
