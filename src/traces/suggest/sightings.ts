import { isRecord } from '../../data.ts';
import { ISO_DATE } from '../../policy/projection.ts';

const MAX_DEPTH = 4;
const MAX_FIELDS = 200;
const MAX_ITEMS_READ = 20;
const PROSE_WORDS = 4;

export type ValueKind =
  'bool' | 'int' | 'number' | 'date' | 'email' | 'uuid' | 'url' | 'token' | 'prose' | 'list' | 'fields';

const TEXT_KINDS: [ValueKind, RegExp][] = [
  ['date', ISO_DATE],
  ['email', /^[^\s@]+@[^\s@.]+\.[^\s@]+$/],
  ['uuid', /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i],
  ['url', /^https?:\/\/\S+$/],
];

/** What has been seen at one place in a tool's data: kinds, counts and sizes, and no text. */
export class Sightings {
  readonly kinds = new Set<ValueKind>();
  readonly fields = new Map<string, Sightings>();
  items: Sightings | undefined;
  times = 0;
  longestList = 0;
  largest = 0;
  isEverNegative = false;
  isInSeveralTraces = false;
  #firstTrace: string | undefined;

  add(value: unknown, trace: string, depth = 0): void {
    if (value === undefined || typeof value === 'symbol') return;
    this.times++;
    this.#firstTrace ??= trace;
    this.isInSeveralTraces ||= trace !== this.#firstTrace;
    if (typeof value === 'boolean') this.kinds.add('bool');
    else if (typeof value === 'string') this.kinds.add(kindOfText(value));
    else if (typeof value === 'number') this.#addNumber(value);
    else if (Array.isArray(value)) this.#addList(value, trace, depth);
    else if (isRecord(value)) this.#addFields(value, trace, depth);
  }

  #addNumber(value: number): void {
    this.kinds.add(Number.isInteger(value) ? 'int' : 'number');
    this.largest = Math.max(this.largest, Math.abs(value));
    this.isEverNegative ||= value < 0;
  }

  #addList(list: unknown[], trace: string, depth: number): void {
    this.kinds.add('list');
    this.longestList = Math.max(this.longestList, list.length);
    if (depth >= MAX_DEPTH) return;
    for (const item of list.slice(0, MAX_ITEMS_READ))
      (this.items ??= new Sightings()).add(item, trace, depth + 1);
  }

  #addFields(record: Record<string, unknown>, trace: string, depth: number): void {
    this.kinds.add('fields');
    if (depth >= MAX_DEPTH) return;
    for (const [name, value] of Object.entries(record)) {
      if (!this.fields.has(name) && this.fields.size < MAX_FIELDS) this.fields.set(name, new Sightings());
      this.fields.get(name)?.add(value, trace, depth + 1);
    }
  }
}

function kindOfText(text: string): ValueKind {
  const kind = text.length <= 2048 ? TEXT_KINDS.find(([, pattern]) => pattern.test(text))?.[0] : undefined;
  return kind ?? (text.trim().split(/\s+/, PROSE_WORDS).length >= PROSE_WORDS ? 'prose' : 'token');
}
