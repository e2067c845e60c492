// All that passes through Temporal is here: ids, flags and times. Its history can only be deleted whole.

export interface StepOutline {
  id: string;
  needs: string[];
  /** Whether the steps that need this one may go ahead. */
  isSatisfied: boolean;
  /** How long until the step has something to do. Null: nothing, until a person acts. */
  dueInMs: number | null;
}

export interface Outline {
  isOpen: boolean;
  steps: StepOutline[];
  noticesDueInMs: number | null;
}

/** Each is safe to call again at any time, because the store decides what there is to do. */
export interface Activities {
  loadOutline(incidentId: string): Promise<Outline>;
  advanceStep(incidentId: string, stepId: string): Promise<void>;
  deliverNotices(incidentId: string): Promise<void>;
}
