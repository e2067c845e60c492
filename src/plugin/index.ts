// `firebreak/plugin`. It loads no package, so a plug-in costs only what it imports itself.
export { NoAnswerError } from '../errors.ts';
export type { Observation, ProofStatus } from '../proof.ts';
export { defineAction } from './action.ts';
export type {
  Action,
  ApplyContext,
  AttemptTrace,
  CheckContext,
  IncidentFacts,
  LostAttempt,
  Phase,
  Plan,
  StepContext,
} from './action.ts';
export { type Connector, defineConnector } from './connector.ts';
export { FailedError } from './failures.ts';
export { call, type HttpAnswer, type HttpCall } from './http.ts';
export type * from './kinds.ts';
export { type SelectorTerm, termsFor, valuesFor } from './selector.ts';
