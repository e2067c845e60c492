/** What the lane's thread starts with. */
export interface LaneOrders {
  root: string;
  logFile: string | undefined;
  host: string;
  port: number;
  /** Where on the loopback the main thread answers every other request. */
  mainPort: number;
  disk: BigInt64Array;
}

export type ToLane = 'halts' | 'stop';

export type FromLane =
  | { kind: 'listening'; url: string }
  | { kind: 'refused'; message: string }
  /** Some replicas were heard. */
  | { kind: 'replicas' }
  | { kind: 'answered'; requests: [route: string, status: number][] };
