import { WHOLE_VALUE } from '../../policy/value-types.ts';
import type { Sightings, ValueKind } from './sightings.ts';

/** A value type as a person would write it in `firebreak.yaml`. */
export type DraftType = string | { [key: string]: unknown };

/** Words that code is named with, and people are not. */
const FIELD_WORD =
  /^(id|ids|name|type|kind|status|state|code|amount|total|price|currency|count|number|date|time|at|email|url|title|text|body|message|content|description|error|result|results|items|data|value|source|days|ok|success|location|temperature)$/;
/** A number or a date under such a name identifies someone. */
const PERSONAL_WORD =
  /^(id|ids|number|no|num|zip|postcode|code|phone|mobile|ssn|pin|otp|cvv|cvc|card|account|iban|four|last4|dob|birth|birthday|birthdate|born|age|salary|income|lat|latitude|lon|lng|longitude|token|secret|password|key)$/;
const LARGEST_PLAIN_NUMBER = 1e6;

/** `orderId` and `order_id` as `order`, `id`. */
export function wordsOf(name: string): string[] {
  return name
    .replaceAll(/([a-z\d])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .split(/[^a-z\d]+/)
    .filter(Boolean);
}

export function isPersonal(words: readonly string[]): boolean {
  return words.some((word) => PERSONAL_WORD.test(word));
}

/**
 * The allowlist for a tool's arguments or result.
 * @param areParameters The top-level names come from the tool's own definition.
 */
export function draftFields(seen: Sightings, areParameters: boolean): Record<string, DraftType> {
  if (seen.kinds.has('fields')) return fieldsOf(seen, areParameters);
  const whole = typeOf(seen, []);
  return whole === undefined ? {} : { [WHOLE_VALUE]: whole };
}

function fieldsOf(seen: Sightings, areParameters: boolean): Record<string, DraftType> {
  return Object.fromEntries(
    [...seen.fields].flatMap(([name, field]) => {
      const words = wordsOf(name);
      // A key can be data, as in a map from user names to balances. Data does not recur as a name does.
      const recurs = field.isInSeveralTraces && field.times * 2 >= seen.times;
      const isName =
        looksLikeCode(name) && (areParameters || recurs || words.every((word) => FIELD_WORD.test(word)));
      const type = isName ? typeOf(field, words) : undefined;
      return type === undefined ? [] : [[name, type]];
    }),
  );
}

function looksLikeCode(name: string): boolean {
  return name.length <= 40 && /^[A-Za-z][a-z]*([A-Z][a-z]+|[_-][a-z]+)*(ID|URL)?\d?$/.test(name);
}

/** Never an enum or a pattern, which would repeat the values, and bounds only to the next power of ten. */
function typeOf(seen: Sightings, words: readonly string[]): DraftType | undefined {
  const isOnly = (...kinds: ValueKind[]): boolean => [...seen.kinds].every((kind) => kinds.includes(kind));
  if (seen.kinds.size === 0) return undefined;
  if (isOnly('fields')) {
    const fields = fieldsOf(seen, false);
    return Object.keys(fields).length > 0 ? { fields } : undefined;
  }
  if (isOnly('list')) {
    const list = seen.items && typeOf(seen.items, words);
    return list && { list, ...(seen.longestList > 100 ? { maxItems: 1000 } : {}) };
  }
  if (seen.kinds.has('fields') || seen.kinds.has('list')) return undefined;
  if (isOnly('bool')) return 'bool';
  if (isOnly('int', 'number')) {
    if (isPersonal(words) || seen.largest >= LARGEST_PLAIN_NUMBER) return { pseudonym: 'number' };
    const bound = 10 ** Math.max(2, Math.ceil(Math.log10(seen.largest + 1)) + 1);
    return { [isOnly('int') ? 'int' : 'number']: [seen.isEverNegative ? -bound : 0, bound] };
  }
  if (isOnly('date') && !isPersonal(words)) return 'date';
  const shape = (['email', 'uuid', 'url'] as const).find((kind) => isOnly(kind));
  if (shape) return { pseudonym: shape };
  const isText = isOnly('prose', 'token', 'date', 'email', 'uuid', 'url');
  return isText && seen.kinds.has('prose') && !isPersonal(words) ? 'prose' : 'pseudonym';
}
