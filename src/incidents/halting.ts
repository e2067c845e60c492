export type { AgentStatus } from '../halts/status.ts';
