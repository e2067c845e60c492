import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { escapeRegExp } from '../data.ts';

/** The stand-in for prompts that an agent reads from files: `support.v2.md` holds a text, and `support.production` says `2`. */
export class PromptFolder {
  readonly #path: string;
  readonly #name: string;
  readonly #labelFile: string;

  constructor(path: string, { name, label }: { name: string; label: string }) {
    this.#path = path;
    this.#name = name;
    this.#labelFile = join(path, `${name}.${label}`);
  }

  /**
   * Copies the team's own prompts. Drafts are left out, so that the version before the next is the one that is live.
   * @param first The text of version 1, where there is no prompt to copy.
   */
  install(source: string | undefined, first: string): void {
    mkdirSync(this.#path, { recursive: true });
    if (source) cpSync(source, this.#path, { recursive: true, dereference: true });
    if (!existsSync(this.#labelFile)) return this.#makeLive(1, ['', '.md', '.txt'], first);
    for (const { file, version } of this.#texts()) if (version > this.#live) rmSync(join(this.#path, file));
  }

  /** Adds a version, and moves the label to it. */
  publish(text: string): void {
    const live = this.#live;
    const endings = this.#texts().flatMap(({ version, ending }) => (version === live ? [ending] : []));
    this.#makeLive(live + 1, endings, text);
  }

  get #live(): number {
    return Number(/\d+/.exec(readFileSync(this.#labelFile, 'utf8'))?.[0]);
  }

  #texts(): { file: string; version: number; ending: string }[] {
    const pattern = new RegExp(String.raw`^${escapeRegExp(this.#name)}\.v(\d+)(\.[a-z]\w*)?$`, 'i');
    return readdirSync(this.#path).flatMap((file) => {
      const [, version, ending = ''] = pattern.exec(file) ?? [];
      return version ? [{ file, version: Number(version), ending }] : [];
    });
  }

  #makeLive(version: number, endings: readonly string[], text: string): void {
    for (const ending of endings) writeFileSync(join(this.#path, `${this.#name}.v${version}${ending}`), text);
    writeFileSync(this.#labelFile, `${version}\n`);
  }
}
