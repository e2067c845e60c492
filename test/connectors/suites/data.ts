import * as conformance from '../../../src/plugin/conformance/index.ts';
import { runSuite, shipped } from './shipped.ts';

const HOUR_MS = 3_600_000;

export const aroundNow = () => ({ since: Date.now() - HOUR_MS, until: Date.now() + HOUR_MS });

export function dataSuite(name: string, setUp, selectsBy?) {
  runSuite(`the data store ${name}`, conformance.dataSuite(shipped(setUp), selectsBy));
}

/** For a store that keeps no write times. */
export function untimedDataSuite(name: string, setUp) {
  dataSuite(name, setUp, ['subject', 'recipient', 'traces']);
}
