import { readFileSync, renameSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const LAST_MONTH = new Date(Date.now() - 30 * 86_400_000);

/** The agent's prompt, in files. Version 2 has been live for a month. */
export class Prompt {
  readonly label: string;
  /** Each move of the label that has been noticed: `{ from, to, by }`. */
  readonly changes = [];
  readonly #folder: string;
  #newest = 2;

  constructor(folder: string) {
    this.#folder = folder;
    this.label = join(folder, 'support.production');
    const files = { 'support.v1': 'Be brief.', 'support.v2': 'Be kind.', 'support.production': '2' };
    for (const [name, text] of Object.entries(files)) {
      writeFileSync(join(folder, name), text);
      utimesSync(join(folder, name), LAST_MONTH, LAST_MONTH);
    }
  }

  /** The live version. If no person made it so, Firebreak did. */
  read() {
    const [from, to] = [this.changes.at(-1)?.to ?? '2', readFileSync(this.label, 'utf8').trim()];
    if (to !== from) this.changes.push({ from, to, by: 'Firebreak' });
    return to;
  }

  wasRestored(version) {
    return this.changes.some(({ to, by }) => by === 'Firebreak' && to === version);
  }

  ship() {
    const [from, to] = [this.read(), String(++this.#newest)];
    writeFileSync(join(this.#folder, `support.v${to}`), 'Say everything.');
    writeFileSync(`${this.label}~`, to);
    renameSync(`${this.label}~`, this.label);
    this.changes.push({ from, to, by: 'a person' });
  }
}
