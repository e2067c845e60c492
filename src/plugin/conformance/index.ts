// `firebreak/plugin/conformance`. Each suite is a list of named tests, which any test runner can run.
export { type ActionSetUp, actionSuite } from './action.ts';
export { issuerSuite, secretSuite } from './credentials.ts';
export { type DataRecord, dataSuite, expiringSuite } from './data.ts';
export { notifierSuite } from './notifier.ts';
export { promptSuite } from './prompts.ts';
export type { ConformanceTest, ConnectorSetUp } from './suite.ts';
export { switchSuite } from './switch.ts';
