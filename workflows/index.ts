export { incident } from './incident.ts';
export { purge, retention } from './purge.ts';
export { step } from './step.ts';
