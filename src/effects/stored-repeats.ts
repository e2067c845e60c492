import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Project } from '../config/project.ts';
import type { TraceEvent } from '../policy/event.ts';
import type { Keyring } from '../policy/keyring.ts';
import type { Store } from '../store/database.ts';
import { sharedActs, spanKey, type StoredWrite, writesOfAct } from '../store/writes.ts';
import { judgeAct, type Judged, type RepeatRules } from './repeats.ts';

const WRITES_PER_TURN = 100;

/** What effects are read from. */
export interface Sources {
  project: Project;
  store: Store;
  keyring: Keyring;
}

export function judgingOf({ project, keyring }: Pick<Sources, 'project' | 'keyring'>): RepeatRules {
  return { tools: project.config.tools, keyring };
}

/** Judges stored writes against all others of their acts, wherever those lie. Each act is read once. */
export class StoredRepeats {
  readonly #sources: Sources;
  readonly #acts = new Set<string>();
  readonly #verdicts = new Map<string, Judged>();

  constructor(sources: Sources) {
    this.#sources = sources;
  }

  /** Reads what `of` needs for these writes. */
  async read(writes: readonly StoredWrite[]): Promise<this> {
    const { store } = this.#sources;
    const unread = writes.flatMap(({ act }) => (act === null || this.#acts.has(act) ? [] : [act]));
    for (const act of await sharedActs(store, unread)) {
      this.#acts.add(act);
      const peers = await writesOfAct(store, act, 'all');
      await this.judge(peers.map(({ event }) => event));
    }
    return this;
  }

  /** Takes these writes for one act. */
  async judge(writes: readonly TraceEvent[]): Promise<void> {
    let judged = 0;
    for (const [write, verdict] of judgeAct(writes, judgingOf(this.#sources))) {
      if (verdict) this.#verdicts.set(spanKey(write), verdict);
      if (judged++ % WRITES_PER_TURN === 0) await nextTurn();
    }
  }

  of(write: TraceEvent): Judged | undefined {
    return this.#verdicts.get(spanKey(write));
  }
}
