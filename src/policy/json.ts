// Most text is ruled out by its first character, which costs far less than a thrown SyntaxError.
const MAY_BE_JSON = /^\s*([[{"\d-]|true|false|null)/;

/** The data in a JSON text. Anything else, text that is not JSON included, is returned as it is. */
export function jsonOrText(value: unknown): unknown {
  if (typeof value !== 'string' || !MAY_BE_JSON.test(value)) return value;
  try {
    return JSON.parse(value);
  } catch {
    return value;
  }
}
