import { z } from 'zod';
import { isRecord, mapText, scalarText } from '../../data.ts';
import type { TraceEvent } from '../../policy/event.ts';
import type { EventBuilder } from '../../policy/event-builder.ts';
import { type Keyring, type Pseudonymizer, withoutSeal } from '../../policy/keyring.ts';
import { project, type StoredFields } from '../../policy/projection.ts';
import type { FieldTypes } from '../../policy/value-types.ts';
import { codeOfError } from '../errors.ts';
import { drained } from '../streams/kinds.ts';
import { comparable } from './recording.ts';
import { PROSE_STAND_IN, type StandIns } from './stand-ins.ts';

/** A read tool's answer today beside its recorded one, both as the policy keeps them. */
export const LiveRead = z.discriminatedUnion('outcome', [
  z.object({
    outcome: z.enum(['same', 'changed']),
    tool: z.string(),
    recorded: z.string(),
    today: z.string(),
  }),
  z.object({ outcome: z.literal('not-asked'), tool: z.string(), because: z.string() }),
]);
export type LiveRead = z.infer<typeof LiveRead>;

/**
 * Asks today's read tools the recorded questions. That takes real values where the recording has pseudonyms:
 * those inside references, and those that turn up in the command's own input or an earlier live answer.
 */
export class LiveReader {
  readonly #builder: EventBuilder;
  readonly #standIns: StandIns;
  readonly #realValues = new Map<string, string>();
  readonly #learning: Pseudonymizer;

  constructor(builder: EventBuilder, standIns: StandIns, keyring: Keyring, events: readonly TraceEvent[]) {
    this.#builder = builder;
    this.#standIns = standIns;
    const learn = (text: string): string | undefined => {
      for (const pseudonym of keyring.allPseudonyms(text)) this.#realValues.set(pseudonym, text);
      return keyring.pseudonym(text);
    };
    this.#learning = { pseudonym: learn, reference: learn };
    for (const { args, result } of events) {
      mapText([args, result], (text) => {
        const real = keyring.reveal(text);
        if (real !== undefined) this.#realValues.set(withoutSeal(text), real);
        return text;
      });
    }
  }

  /** Projects a real value, and remembers what its pseudonyms stand for. */
  learn(types: FieldTypes, raw: unknown): StoredFields {
    return project(types, raw, this.#learning).values;
  }

  async compare(
    recorded: TraceEvent,
    call: { args: unknown; undeclared: number },
    live: (args: unknown) => Promise<unknown>,
  ): Promise<LiveRead> {
    const tool = recorded.name;
    const unknown: string[] = [];
    const args = this.#real(call.args, 'args', unknown);
    if (unknown[0] !== undefined) {
      const because = `the real value of ${unknown[0]} is not known. Declare it as a \`reference\` for later traces`;
      return { outcome: 'not-asked', tool, because };
    }
    if (call.undeclared < recorded.undeclared_args)
      return { outcome: 'not-asked', tool, because: 'it had arguments that the policy does not keep' };

    const types = this.#builder.tool(tool)?.result ?? {};
    const today = await live(args)
      .then(drained)
      .then(
        (result) => `${this.#builder.codeOfResult(tool, result)} ${comparable(this.learn(types, result))}`,
        (error: unknown) => `${codeOfError(error)} {}`,
      );
    const before = `${recorded.code} ${comparable(recorded.result)}`;
    return { outcome: today === before ? 'same' : 'changed', tool, recorded: before, today };
  }

  #real(value: unknown, path: string, unknown: string[]): unknown {
    if (Array.isArray(value)) return value.map((item) => this.#real(item, path, unknown));
    if (isRecord(value) && Object.getPrototypeOf(value) === Object.prototype) {
      const fields = Object.entries(value).map(([field, inner]) => {
        // A key could be data, so a path names only fields that look like names.
        const step = /^[a-z_]{1,40}$/i.test(field) && path === 'args' ? `.${field}` : '';
        return [field, this.#real(inner, path + step, unknown)];
      });
      return Object.fromEntries(fields);
    }
    const pseudonym = this.#standIns.pseudonymOf(scalarText(value) ?? '');
    const real = pseudonym && this.#realValues.get(pseudonym);
    if (real !== undefined) return typeof value === 'number' ? Number(real) : real;
    if (pseudonym !== undefined || value === PROSE_STAND_IN) unknown.push(path);
    return value;
  }
}
