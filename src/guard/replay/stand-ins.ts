import { isRecord } from '../../data.ts';
import { keepingPseudonyms, PSEUDONYM, type Pseudonymizer, withoutSeal } from '../../policy/keyring.ts';
import { declared } from '../../names.ts';
import type { StoredFields, StoredValue } from '../../policy/projection.ts';
import { type FieldTypes, PROSE, type Shape, type ValueType, WHOLE_VALUE } from '../../policy/value-types.ts';

export const PROSE_STAND_IN = 'This text stands in for prose that was not stored.';

const MAX_COLLISIONS = 100;

/** What the agent is handed in place of private values. Each stand-in projects back to its pseudonym. */
export class StandIns {
  readonly #byPseudonym = new Map<string, string>();
  readonly #byText = new Map<string, string>();

  /**
   * Takes note of the shapes that these fields declare. A value has one stand-in wherever it appears, so
   * every side of a recording is noted before any is handed out.
   */
  note(types: FieldTypes, fields: StoredFields): void {
    visit({ fields: types }, fields, (text, shape) => {
      if (shape === undefined || this.#byPseudonym.has(text) || !PSEUDONYM.test(text)) return;
      for (let salt = 0; salt < MAX_COLLISIONS; salt++) {
        const standIn = inShape(shape, text, salt);
        if (this.#byText.has(standIn)) continue;
        this.#byPseudonym.set(text, standIn);
        this.#byText.set(standIn, text);
        return;
      }
    });
  }

  /** Stored fields as the agent should see them. */
  for(types: FieldTypes, fields: StoredFields): unknown {
    const value = visit({ fields: types }, fields, (text, shape) => {
      if (text === PROSE) return PROSE_STAND_IN;
      const standIn = this.#byPseudonym.get(text) ?? text;
      return shape === 'number' && /^\d+$/.test(standIn) ? Number(standIn) : standIn;
    });
    return isRecord(value) && WHOLE_VALUE in value ? value[WHOLE_VALUE] : value;
  }

  /** The pseudonym that a text stands in for, if it is a stand-in. */
  pseudonymOf(text: string): string | undefined {
    return this.#byText.get(text) ?? (PSEUDONYM.test(text) ? text : undefined);
  }

  /** Keys under which a stand-in projects to the value that it stands for. */
  over(keys: Pseudonymizer): Pseudonymizer {
    const kept = keepingPseudonyms(keys);
    return {
      pseudonym: (text) => this.#byText.get(text) ?? kept.pseudonym(text),
      reference: (text) => this.#byText.get(text) ?? kept.reference(text),
    };
  }
}

function visit(
  type: ValueType | undefined,
  value: StoredValue,
  change: (text: string, shape: Shape | undefined) => unknown,
): unknown {
  const nested = typeof type === 'object' ? type : undefined;
  if (typeof value === 'string') {
    const shape =
      nested &&
      ('pseudonym' in nested ? nested.pseudonym : 'reference' in nested ? nested.reference : undefined);
    return change(withoutSeal(value), shape);
  }
  if (Array.isArray(value))
    return value.map((item) => visit(nested && 'list' in nested ? nested.list : undefined, item, change));
  if (typeof value !== 'object' || value === null) return value;
  const types = nested && 'fields' in nested ? nested.fields : {};
  return Object.fromEntries(
    Object.entries(value).map(([field, inner]) => [field, visit(declared(types, field), inner, change)]),
  );
}

// `.invalid` is reserved, so a stand-in that escapes reaches nobody.
function inShape(shape: Shape, pseudonym: string, salt: number): string {
  const hex = pseudonym.slice(-24);
  if (shape === 'email') return `${hex}@stand-in.invalid`;
  if (shape === 'url') return `https://stand-in.invalid/${hex}`;
  if (shape === 'uuid') return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4000-8000-${hex.slice(12)}`;
  const digits = String(BigInt(`0x${hex}`) + BigInt(salt)).split('');
  // Ten digits that fit a 32-bit integer, and are unlikely to be a constant of the agent's own.
  return (shape === 'number' ? '1#########' : shape).replaceAll('#', () => digits.pop() ?? '0');
}
