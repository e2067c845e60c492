/** The world's objection, naming what it is about, or nothing if the list is empty. */
export function naming(things, describe, objection: string) {
  return things.length > 0 && `${things.map(describe).join('; ')}: ${objection}`;
}

/** Firebreak said one thing, and the world another. */
export class Contradiction extends Error {
  readonly kind: string;

  constructor(kind: string, { says, but }) {
    super(`Firebreak says: ${says}\nThe world says: ${but}`);
    this.kind = kind;
  }
}
