import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { localRunner } from '../../src/chaos/runners/local-runner.ts';
import { loadScenarioFile } from '../../src/chaos/scenario-file.ts';
import { folderWith } from '../support/folder.ts';

export const REFUND = 'payments POST /refunds #1';
export const PAYMENTS = { env: 'URL', routes: { 'POST /refunds': { identity: ['body.order_id'] } } };
export const CURL_REFUND = 'curl -sf $URL/refunds -d order_id=o-1';

export function projectWith(scenario: object, files: Record<string, string> = {}) {
  const whole = { name: 's', services: { payments: PAYMENTS }, holdFor: '20ms', ...scenario };
  return folderWith({ 's.yaml': stringify(whole), ...files });
}

export const scenarioIn = (root: string) => loadScenarioFile(join(root, 's.yaml'));

/** Runs single schedules, with no search around them. */
export async function runnerOf(root: string) {
  const runner = await localRunner(scenarioIn(root), {
    scratch: folderWith(),
    lanes: 1,
    showOutput: Boolean(process.env.FIREBREAK_DEBUG),
  });
  onTestFinished(() => runner.close());
  return runner;
}
