import { withoutSeal } from '../../policy/keyring.ts';
import type { StoredFields, StoredValue } from '../../policy/projection.ts';

/** What the agent is handed in place of private values. Each stand-in projects back to its pseudonym. */
export function standIns(fields: StoredFields): StoredFields {
  return Object.fromEntries(Object.entries(fields).map(([field, value]) => [field, standIn(value)]));
}

function standIn(value: StoredValue): StoredValue {
  if (typeof value === 'string') return withoutSeal(value);
  if (Array.isArray(value)) return value.map(standIn);
  return typeof value === 'object' && value !== null ? standIns(value) : value;
}
