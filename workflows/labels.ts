// What a person sees of a workflow in Temporal's own UI.
import { defineSearchAttributeKey, type SearchAttributePair } from '@temporalio/common';
import { upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import { ATTRIBUTES } from './names.ts';

const STEP = defineSearchAttributeKey(ATTRIBUTES.step, 'KEYWORD');
const STATE = defineSearchAttributeKey(ATTRIBUTES.state, 'KEYWORD');

/** A workflow has none where its namespace has not registered them, and must then set none. */
function hasAttributes(): boolean {
  return workflowInfo().typedSearchAttributes.get(STATE) !== undefined;
}

export function showState(state: string): void {
  if (hasAttributes() && workflowInfo().typedSearchAttributes.get(STATE) !== state)
    upsertSearchAttributes([{ key: STATE, value: state }]);
}

/** The incident's own attributes, for one of its steps. */
export function attributesOfStep(step: string): SearchAttributePair[] {
  if (!hasAttributes()) return [];
  const { typedSearchAttributes } = workflowInfo();
  return typedSearchAttributes
    .updateCopy([
      { key: STEP, value: step },
      { key: STATE, value: 'running' },
    ])
    .getAll();
}
