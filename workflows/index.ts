export { purge, retention } from './governance.ts';
export { incident } from './incident.ts';
