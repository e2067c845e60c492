import {
  CancellationScope,
  condition,
  executeChild,
  getExternalWorkflowHandle,
  sleep,
  workflowInfo,
} from '@temporalio/workflow';
import type { Outline } from './contract.ts';
import { attributesOfStep } from './labels.ts';
import { changed } from './signals.ts';
import { step } from './step.ts';

/** The workflows of an incident's steps. */
export class Children {
  readonly #incident: string;
  readonly #onChange: () => void;
  readonly #scope = new CancellationScope();
  /** Each running child, with the mark at which it waits. Null: it is at work, and will read the store by itself. */
  readonly #marks = new Map<string, string | null>();

  constructor(incident: string, onChange: () => void) {
    this.#incident = incident;
    this.#onChange = onChange;
  }

  get areOver(): boolean {
    return this.#marks.size === 0;
  }

  get areAllWaiting(): boolean {
    return [...this.#marks.values()].every((mark) => mark !== null);
  }

  has(id: string): boolean {
    return this.#marks.has(id);
  }

  start({ id, action }: Outline['steps'][number]): void {
    this.#marks.set(id, null);
    const run = (): Promise<void> =>
      executeChild(step, {
        args: [{ incident: this.#incident, step: id }],
        workflowId: workflowIdOf(id),
        staticSummary: `${id}: ${action}`,
        typedSearchAttributes: attributesOfStep(id),
        // One that was ended by hand, or whose id is not free yet, is started again after a pause.
      }).catch(() => sleep('1s'));
    void this.#scope
      .run(run)
      .catch(() => {})
      .finally(() => {
        this.#marks.delete(id);
        this.#onChange();
      });
  }

  noteWaiting(id: string, mark: string | null): void {
    if (this.has(id)) this.#marks.set(id, mark);
    this.#onChange();
  }

  /** Wakes a child that waits where its step no longer is. */
  tellIfMoved(id: string, mark: string): void {
    if ((this.#marks.get(id) ?? mark) === mark) return;
    this.#marks.set(id, null);
    // It fails only if the child has just ended.
    getExternalWorkflowHandle(workflowIdOf(id))
      .signal(changed)
      .catch(() => {});
  }

  async cancel(): Promise<void> {
    this.#scope.cancel();
    await condition(() => this.areOver);
  }
}

function workflowIdOf(id: string): string {
  return `${workflowInfo().workflowId}/${id}`;
}
