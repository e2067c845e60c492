export type { Commit, Ledger } from '../stubs/ledger.ts';
export { type Conversation, type ModelDecision, model, scripted } from '../stubs/model.ts';
export { fromHandlers, toHandler } from '../stubs/msw.ts';
export { payments } from '../stubs/payments.ts';
export { type Call, json, type Reply, type Route, type Stub } from '../stubs/stub.ts';
export { defineScenario, type Scenario, type ScenarioDefinition } from './chaos/scenario.ts';
export { type Exploration, explore, type ExploreOptions, type Violation } from './chaos/search.ts';
