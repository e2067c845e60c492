import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CHECKOUT } from './folder.ts';

/** The text of each fenced block of one language on a page, such as `docs/traces.md`. */
export function blocksOf(page: string, language: string) {
  return [...readFileSync(join(CHECKOUT, page), 'utf8').matchAll(/```(\w*)\n(.*?)```/gs)]
    .filter((match) => match[1] === language)
    .map((match) => match[2]);
}
