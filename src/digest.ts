import { hash } from 'node:crypto';
import canonicalize from 'canonicalize';

/** RFC 8785 JSON: equal data gives equal text, whatever the order of its keys. */
export function canonical(value: unknown): string {
  return canonicalize(value) ?? 'null';
}

/** SHA-256 of a value's canonical JSON, as hex. */
export function digest(value: unknown): string {
  return sha256(canonical(value));
}

export function sha256(text: string): string {
  return hash('sha256', text);
}
