/** What passes through Temporal: ids, states and times. Its history can only be deleted whole. */
export interface StepOutline {
  id: string;
}
