import { setImmediate as nextTurn } from 'node:timers/promises';
import { declared, suggest } from '../names.ts';
import type { Store } from '../store/database.ts';
import { searchEventNames } from '../store/event-names.ts';
import { UNIT_MS } from '../time.ts';
import { inert } from '../wording.ts';
import type { HaltReadServices } from './services.ts';

/** A proof is read many times a second, so a search goes back only a little before the last one. */
const LATE_EVENTS_MS = UNIT_MS.m;
const MAX_PAGES = 200;
const MAX_REMEMBERED = 1000;

/** For each agent and tool: that it was seen, or when it was last looked for. */
const searchesByStore = new WeakMap<Store, Map<string, 'seen' | number>>();

/** One sentence for each of these tools that is neither declared nor among the agent's events, as a mistyped one is. */
export async function unknownTools(
  services: HaltReadServices,
  agent: string,
  tools: readonly string[],
): Promise<string[]> {
  const known = services.project.config.tools;
  const sentences: string[] = [];
  for (const tool of tools) {
    if (declared(known, tool) || (await wasSeen(services, agent, tool))) continue;
    sentences.push(
      `No tool "${inert(tool)}" is declared or was seen, so halting it may stop nothing. ${suggest(tool, Object.keys(known))}`,
    );
  }
  return sentences;
}

async function wasSeen({ store, keyring }: HaltReadServices, agent: string, tool: string): Promise<boolean> {
  const searches = searchesByStore.get(store) ?? new Map<string, 'seen' | number>();
  searchesByStore.set(store, searches);
  if (searches.size > MAX_REMEMBERED) searches.clear();
  const key = `${agent} ${tool}`;
  const last = searches.get(key) ?? 0;
  if (last === 'seen') return true;

  const began = Date.now();
  // An undeclared tool's name is stored as a pseudonym.
  const names = keyring.allPseudonyms(tool);
  let pages = 0;
  for await (const { isFound, oldest } of searchEventNames(store, agent, names)) {
    if (isFound) searches.set(key, 'seen');
    if (isFound) return true;
    if (oldest < last - LATE_EVENTS_MS || ++pages === MAX_PAGES) break;
    await nextTurn();
  }
  searches.set(key, began);
  return false;
}
