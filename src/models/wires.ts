// A model's answer in any format that can be recorded and replayed.
import { isRecord } from '../data.ts';
import { MAX_ASKED_TOOLS, type Wire } from '../policy/event.ts';
import type { RawAnswer } from '../policy/event-builder.ts';
import { aiSdk } from './ai-sdk.ts';
import { anthropic } from './anthropic.ts';
import { openaiChat } from './openai-chat.ts';
import { openaiResponses } from './openai-responses.ts';
import type { Chunk, ChunkFacts, RecordedDecision, AnswerFacts, ProviderFields, WireFormat } from './wire.ts';

export type ApiWire = Exclude<Wire, 'text' | 'custom'>;

const WIRES: Record<ApiWire, WireFormat> = {
  'openai-chat': openaiChat,
  'openai-responses': openaiResponses,
  anthropic,
  'ai-sdk': aiSdk,
};
const READ_ORDER = ['openai-chat', 'openai-responses', 'anthropic', 'ai-sdk'] as const;

const REPLAY: ProviderFields = { id: 'replay', tokens: 0 };

/** Notes a model's answer: its format, its version, the names of the tools it asks for, and token counts. */
export function readAnswer(answer: unknown): RawAnswer | undefined {
  if (typeof answer === 'string') return { wire: 'text', asked: [] };
  if (!isRecord(answer)) return undefined;
  for (const wire of READ_ORDER) {
    const facts = WIRES[wire].readAnswer(answer);
    if (facts) return { ...facts, wire };
  }
  return undefined;
}

/** The answer that a client of this format would return. */
export function buildAnswer(
  wire: Exclude<Wire, 'custom'>,
  decision: RecordedDecision,
  stamp = REPLAY,
): unknown {
  if (wire === 'text') return decision.text;
  const answer = WIRES[wire].buildAnswer(decision, stamp);
  // The `openai` client adds this field to what the API sends.
  return wire === 'openai-responses'
    ? { ...answer, output_text: decision.calls.length > 0 ? '' : decision.text }
    : answer;
}

/** The chunks that a client of this format would yield. */
export function buildStream(wire: ApiWire, decision: RecordedDecision, stamp = REPLAY): Chunk[] {
  return WIRES[wire].buildStream(decision, stamp);
}

/** Folds a stream into what `readAnswer` notes of a whole answer. It keeps no chunk and no text. */
export class StreamFold {
  #wire: ApiWire | undefined;
  #end: ChunkFacts['end'];
  readonly #facts: Omit<AnswerFacts, 'asked'> = {};
  readonly #asked = new Map<unknown, unknown>();

  /** @param wire Without it, the first chunk of a known format decides. */
  constructor(wire?: ApiWire) {
    this.#wire = wire;
  }

  add(chunk: unknown): void {
    if (!isRecord(chunk)) return;
    // Three formats call an error `error`, so that one says nothing of the format.
    if (chunk.type === 'error') this.#end = 'failed';
    else this.#wire ??= READ_ORDER.find((wire) => WIRES[wire].readChunk(chunk));
    const seen = this.#wire && WIRES[this.#wire].readChunk(chunk);
    if (!seen) return;
    const facts = this.#facts;
    facts.model = seen.model || facts.model;
    facts.inputTokens = seen.inputTokens ?? facts.inputTokens;
    facts.outputTokens = seen.outputTokens ?? facts.outputTokens;
    for (const { key, name } of seen.asked ?? [])
      if (name && this.#asked.size < MAX_ASKED_TOOLS) this.#asked.set(key, name);
    if (this.#end !== 'failed') this.#end = seen.end ?? this.#end;
  }

  /** What is known so far. It has no `wire` until a chunk of a known format has come. */
  get answer(): RawAnswer {
    return this.#wire ? { ...this.#facts, asked: [...this.#asked.values()], wire: this.#wire } : {};
  }

  /** How the provider says that the answer ended. Absent while it is under way, and if it was cut off. */
  get end(): ChunkFacts['end'] {
    return this.#end;
  }
}
