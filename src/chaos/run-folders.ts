import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';

/** One run's folders. Each is made when it is first asked for, since most agents in process ask for none. */
export class RunFolders {
  readonly #root: string;
  readonly #made = new Set<string>();
  #count = 0;

  constructor(root: string) {
    this.#root = root;
  }

  /** A new, empty folder. */
  reserve(): () => string {
    const name = String(++this.#count);
    return () => {
      const path = join(this.#root, name);
      if (!this.#made.has(path)) mkdirSync(path, { recursive: true });
      this.#made.add(path);
      return path;
    };
  }

  get isUsed(): boolean {
    return this.#made.size > 0;
  }

  remove(): void {
    if (this.isUsed) rmSync(this.#root, { recursive: true, force: true, maxRetries: 3 });
  }
}
