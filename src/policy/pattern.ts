import { createRequire } from 'node:module';
import type * as Re2 from 're2js';
import { z } from 'zod';

const MAX_SOURCE_LENGTH = 4096;

let engine: typeof Re2 | undefined;

/** A user's regular expression. It runs on RE2, so no text makes it take more than linear time. */
export class Pattern {
  readonly source: string;
  readonly #compiled: Re2.RE2JS;

  constructor(expression: RegExp) {
    // A guard whose policy has no pattern does not pay for the engine.
    const { RE2JS }: typeof Re2 = (engine ??= createRequire(import.meta.url)('re2js'));
    this.source = expression.source;
    this.#compiled = RE2JS.compile(RE2JS.translateRegExp(expression), RE2JS.LOOKBEHINDS);
  }

  test(text: string): boolean {
    return this.#compiled.test(text);
  }

  toJSON(): string {
    return this.source;
  }
}

/** A regular expression in JavaScript's syntax, written as text. `frame` may anchor it. */
export function regularExpression(frame = (source: string): string => source): z.ZodType<Pattern, string> {
  return z
    .string()
    .max(MAX_SOURCE_LENGTH)
    .transform((source, context) => {
      let expression: RegExp | undefined;
      try {
        // Compiled alone first, since `a)|(b` is valid once framed and would escape its anchors.
        expression = new RegExp(frame(new RegExp(source).source));
        return new Pattern(expression);
      } catch (error) {
        const message = expression ? whyNotLinear(source, error) : 'is not a valid regular expression';
        // With `continue`, a union reports this and not that none of its branches fits.
        context.addIssue({ code: 'custom', message, continue: true });
        return z.NEVER;
      }
    });
}

function whyNotLinear(source: string, error: unknown): string {
  if (!engine || !(error instanceof engine.RE2JSException)) throw error;
  const bare = source.replaceAll(/\\[^1-9k]/g, '');
  const cause = /\(\?[=!]/.test(bare)
    ? 'has a lookahead'
    : /\\[1-9k]/.test(bare)
      ? 'has a backreference'
      : `has a part that RE2 refuses (${error.message.replace(/^error parsing regexp: /, '').split(':')[0]})`;
  return `${cause}, so it cannot run in linear time. Write it without one`;
}
