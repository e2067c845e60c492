// A service's record is projected by the policy into an event, as a call is. Nothing raw leaves this file.
import { fieldsOf, type Records } from '../../config/tools.ts';
import { isRecord, scalarText } from '../../data.ts';
import { sha256 } from '../../digest.ts';
import { InputError } from '../../errors.ts';
import type { TraceEvent } from '../../policy/event.ts';
import { EventBuilder } from '../../policy/event-builder.ts';
import type { Keyring } from '../../policy/keyring.ts';
import type { Policy, ToolPolicy } from '../../policy/policy.ts';
import type { ValueType } from '../../policy/value-types.ts';
import { TRACE_ID_LENGTH } from '../../store/writes.ts';
import type { ServiceRecord } from '../pairing.ts';
import { receiptFields, type ReceiptReader, receiptReader } from '../receipts.ts';
import { typed } from './cells.ts';
import type { RawRecord } from './source.ts';
import { timeOf } from './times.ts';

const SPAN_ID = '0'.repeat(15) + '1';

export interface ProjectionSettings {
  policy: Policy;
  keyring: Keyring;
  /** Whose review a record joins if no captured write explains it. */
  agent: string;
  name: string;
  tool: ToolPolicy;
  records: Records;
  /** The time of a record that gives none. */
  otherwiseAt: number;
}

export class RecordProjector {
  /** The names without which a record cannot be matched. */
  readonly needed: string[];
  readonly receiptOf: ReceiptReader;
  readonly #settings: ProjectionSettings;
  readonly #fields: { path: string; name: string; type: ValueType | undefined }[];
  /** One for each pseudonym key, since a write may have been captured under any. */
  readonly #builders: EventBuilder[];
  /** How many records with no receipt each identity has had, which tells them apart. */
  readonly #counts = new Map<string | undefined, number>();
  readonly #met = new Set<string>();
  #projected = 0;

  constructor(settings: ProjectionSettings) {
    const { policy, keyring, agent, tool, records } = settings;
    const types = fieldsOf(tool);
    const identity = (tool.identity ?? []).map((field) => `args.${field}`);
    const byOwnName = [...new Set([...identity, ...types.keys()])].map((path) => [
      path,
      path.replace(/^\w+\./, ''),
    ]);
    const names: Record<string, string> = records.fields ?? Object.fromEntries(byOwnName);
    const receipt = receiptFields(tool, Object.keys(names));
    this.#settings = settings;
    this.#fields = Object.entries(names).map(([path, name]) => ({ path, name, type: types.get(path) }));
    this.#builders = keyring.ids.map(
      (id) => new EventBuilder(policy, keyring.writingWith(new Set([id])), agent),
    );
    this.receiptOf = receiptReader(tool, receipt);
    this.needed = [
      ...[...identity, ...receipt].flatMap((path) => names[path] ?? []),
      ...(records.time === undefined ? [] : [records.time]),
      ...Object.keys(records.ignore),
    ];
  }

  /** The needed names that no record has had, as when one is mistyped. */
  get neverMet(): string[] {
    return this.#projected > 0 ? this.needed.filter((name) => !this.#met.has(name)) : [];
  }

  project(raw: RawRecord): ServiceRecord {
    const { name, records, otherwiseAt } = this.#settings;
    const read = <T>(key: string, as: (value: unknown) => T): T => {
      const value = raw.get(key);
      if (value !== undefined) this.#met.add(key);
      try {
        return as(value);
      } catch (error) {
        throw error instanceof InputError
          ? new InputError(`${raw.place}: "${key}" ${error.message}.`)
          : error;
      }
    };
    const call = { args: {}, result: {} };
    for (const { path, name: key, type } of this.#fields)
      put(
        call,
        path,
        read(key, (value) => typed(value, type)),
      );
    const at = records.time === undefined ? undefined : read(records.time, (value) => timeOf(value, records));
    const ignored = Object.entries(records.ignore).filter(([key, values]) =>
      read(key, (value) => values.some((one) => one.toLowerCase() === scalarText(value)?.toLowerCase())),
    );
    this.#projected++;

    const place = {
      trace_id: '',
      span_id: SPAN_ID,
      seq: 0,
      started_at: at ?? otherwiseAt,
      imported: true,
    } as const;
    const events = this.#builders.map((builder) =>
      builder.finish(
        builder.begin({ kind: 'tool', name, args: call.args }),
        place,
        { code: 'ok' },
        call.result,
      ),
    );
    const [event] = events;
    if (!event) throw new InputError('Records cannot be matched without a pseudonym key.');
    const receipts = events.flatMap((one) => this.receiptOf(one) ?? []);
    event.trace_id = sha256(`${name}\n${receipts[0] ?? this.#nextOf(event)}`).slice(0, TRACE_ID_LENGTH);
    const identities = events.flatMap(({ identity }) => identity ?? []);
    return { event, receipts, identities, at, isVoid: ignored.length > 0 };
  }

  #nextOf({ identity }: TraceEvent): string {
    const number = (this.#counts.get(identity) ?? 0) + 1;
    this.#counts.set(identity, number);
    return `${identity} ${number}`;
  }
}

function put(target: Record<string, unknown>, path: string, value: unknown): void {
  if (value === undefined) return;
  const [key = '', ...rest] = path.split('.');
  if (rest.length === 0) {
    target[key] = value;
    return;
  }
  const inner = target[key];
  put((target[key] = isRecord(inner) ? inner : {}), rest.join('.'), value);
}
