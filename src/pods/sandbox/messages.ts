// What Firebreak and the host inside a sandbox say to each other. An answer carries the id of its question.
import type { Exit } from '../child.ts';
import type { Launch } from './sandbox.ts';

export type Question =
  /** Each of these three is answered with a socket that belongs to the sandbox's network. */
  | { kind: 'listen'; port: number }
  | { kind: 'listen-for-lookups' }
  | { kind: 'connect'; port: number }
  /** Answered with its output, and at last with its exit. */
  | { kind: 'start'; launch: Omit<Launch, 'onOutput'>; hasOutput: boolean }
  | { kind: 'stop'; process: number; signal: NodeJS.Signals; graceMs: number }
  | { kind: 'freeze' | 'thaw'; process: number }
  | { kind: 'write'; process: number; text: string }
  | { kind: 'open-ports' }
  /** `accepted` counts the connections that the stubs have taken in all. */
  | { kind: 'wipe'; accepted: number };

export interface Answer {
  id: number;
  output?: { text: string; stream: 'stdout' | 'stderr' };
  exit?: Exit;
  ports?: number[];
  isClean?: boolean;
  /** A system error's code. */
  error?: string;
}
