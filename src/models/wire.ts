import type { RawAnswer } from '../policy/event-builder.ts';
import type { Fields } from './entries.ts';

/** What a model decided in one turn of a recording: to call these tools or, with none, to answer. */
export interface RecordedDecision {
  model: string;
  calls: { id: string; name: string; args: unknown }[];
  /** A stand-in. What the model wrote was never stored. */
  text: string;
}

/** What a provider adds to a decision. */
export interface ProviderFields {
  id: string;
  /** Stated as the count of the input, and of the output. */
  tokens: number;
}

/** What is noted of an answer. It holds none of the model's text, and no arguments. */
export type AnswerFacts = Omit<RawAnswer, 'wire'>;

/** What one chunk of a stream adds to the facts. */
export interface ChunkFacts extends Omit<AnswerFacts, 'asked'> {
  /** Chunks with one key tell of one call. */
  asked?: { key: unknown; name: unknown }[];
  end?: 'finished' | 'failed' | undefined;
}

/** A chunk of a stream, as a client yields it. */
export type Chunk = Fields;

/** How one API answers. Each `read` gives nothing for what is of another format. */
export interface WireFormat {
  readAnswer(answer: Fields): AnswerFacts | undefined;
  readChunk(chunk: Chunk): ChunkFacts | undefined;
  buildAnswer(decision: RecordedDecision, stamp: ProviderFields): Fields;
  buildStream(decision: RecordedDecision, stamp: ProviderFields): Chunk[];
}

/** Built answers have one date, so that the same decision gives the same bytes. */
export const CREATED_AT_SECONDS = 1_700_000_000;

/** Text in two pieces, so that a client has to join a stream's deltas. */
export function pieces(text: string): string[] {
  const characters = Array.from(text);
  const half = Math.ceil(characters.length / 2);
  return [characters.slice(0, half).join(''), characters.slice(half).join('')];
}

export function argumentText(args: unknown): string {
  return JSON.stringify(args ?? {});
}
