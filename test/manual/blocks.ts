import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CHECKOUT } from '../support/folder.ts';

export const GUIDES = readdirSync(join(CHECKOUT, 'docs'))
  .filter((file) => file.endsWith('.md'))
  .map((file) => `docs/${file}`);
export const PAGES = ['README.md', 'CONTRIBUTING.md', ...GUIDES];

export const read = (page: string) => readFileSync(join(CHECKOUT, page), 'utf8');

/** The text of each fenced block of one language on a page, such as `docs/traces.md`. */
export function blocksOf(page: string, language: string) {
  return [...read(page).matchAll(/```(\w*)\n(.*?)```/gs)]
    .filter((match) => match[1] === language)
    .map((match) => match[2]);
}

/** The first block of a guide that holds this text. */
export function blockWith(guide: string, language: string, text: string) {
  const block = blocksOf(`docs/${guide}.md`, language).find((one) => one.includes(text));
  if (!block) throw new Error(`docs/${guide}.md has no ${language} block with "${text}".`);
  return block;
}
