// The one `$(…)` syntax of runbooks, scenarios and drills.
import { declared } from './names.ts';

const REFERENCE = /\$\(([^()]+)\)/g;
/** `inputs.agent`. It has a dot and no space, so a script's own `$(date)` is not one. */
const DOTTED = /^\w+\.[\w.@-]+$/;

/**
 * Replaces each `$(name)` in one pass, so a value that looks like a reference stays text.
 * @param valueOf Gives nothing for a name that is to stay as it is.
 */
export function substitute(text: string, valueOf: (name: string) => string | undefined): string {
  return text.replaceAll(REFERENCE, (whole, name: string) => valueOf(name) ?? whole);
}

/** The name in each `$(name)` of a text. */
export function namesIn(text: string): string[] {
  return [...text.matchAll(REFERENCE)].flatMap(([, name]) => name ?? []);
}

/** Fills in `$(NAME)` as Kubernetes does: a name that is not a variable stays as it is. */
export function expand(text: string, variables: Readonly<Record<string, string>>): string {
  return substitute(text, (name) => declared(variables, name));
}

/** Fills in each dotted reference, such as `$(inputs.agent)`. */
export function fill(text: string, valueOf: (reference: string) => string): string {
  return substitute(text, (name) => (DOTTED.test(name) ? valueOf(name) : undefined));
}

/** The references that `fill` would ask for. */
export function referencesIn(text: string): string[] {
  return namesIn(text).filter((name) => DOTTED.test(name));
}

/** A reference as another tool would spell it, such as `${inputs.agent}` or `{{ $labels.agent }}`. */
export function foreignReferenceIn(text: string, scopes: readonly string[]): string | undefined {
  return [...text.matchAll(/(?:\$\{|\{\{) *[$.]?((\w+)\.[\w.@-]+)/g)].find(([, , scope = '']) =>
    scopes.includes(scope),
  )?.[1];
}
