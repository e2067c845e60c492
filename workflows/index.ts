export { incident } from './incident.ts';
export { purge, retention } from './purge.ts';
export { reversal } from './reversal.ts';
export { step } from './step.ts';
