/** `$(inputs.agent)`. A reference has a dot and no space, so a script's own `$(date)` is left alone. */
const REFERENCE = /\$\((\w+\.[\w.@-]+)\)/g;

export function referencesIn(text: string): string[] {
  return [...text.matchAll(REFERENCE)].flatMap(([, name]) => name ?? []);
}

/** A reference as another tool would spell it, such as `${inputs.agent}` or `{{ $labels.agent }}`. */
export function foreignReferenceIn(text: string, scopes: readonly string[]): string | undefined {
  return [...text.matchAll(/(?:\$\{|\{\{) *[$.]?((\w+)\.[\w.@-]+)/g)].find(([, , scope = '']) =>
    scopes.includes(scope),
  )?.[1];
}

/** Fills references in one pass, so a value that looks like a reference stays text. */
export function fill(text: string, valueOf: (reference: string) => string): string {
  return text.replaceAll(REFERENCE, (_match, reference: string) => valueOf(reference));
}
