import type { Witness } from '../witness.ts';
import { resultOf, type SentResult, type ToolResult } from './conversation.ts';

/** A result as it was first read, and the call that it then answered. */
interface Reading {
  result: ToolResult;
  made: SentResult['made'];
}

/** Reads each tool's result in the light of what the services did since the model asked for it. */
export class ResultReader {
  readonly #asked = new Map<unknown, { mark: number; isAlone: boolean; read: Map<string, Reading> }>();

  asked(calls: readonly { id: string }[], witness: Witness | undefined): void {
    if (!witness) return;
    for (const { id } of calls)
      this.#asked.set(id, { mark: witness.mark(), isAlone: calls.length === 1, read: new Map() });
  }

  read({ made, text, isMarkedAsError }: SentResult, witness: Witness | undefined): ToolResult {
    const asked = this.#asked.get(made?.id);
    if (!asked || !witness) return resultOf(made, text, isMarkedAsError);
    // Every later request holds this result again, and by then other calls have been made.
    const first = asked.read.get(text);
    if (first && first.made?.name === made?.name && first.made?.args === made?.args) return first.result;
    if (first) return Object.assign(resultOf(made, text, true), { failed: first.result.failed });
    const evidence = witness.since(asked.mark);
    // Of several tools that ran together, nobody knows which made the call that failed.
    if (!asked.isAlone && evidence.trouble === 'certain') evidence.trouble = 'possible';
    const result = resultOf(made, text, isMarkedAsError, evidence);
    asked.read.set(text, { result, made });
    return result;
  }
}
