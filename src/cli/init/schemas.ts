import { z } from 'zod';
import { ScenarioFile } from '../../chaos/scenario-file.ts';
import { Config } from '../../config/config.ts';
import { AgentFile } from '../../drills/agent-file.ts';
import { DrillFile } from '../../drills/drill-file.ts';
import { Runbook } from '../../incidents/runbook.ts';

const FORMATS = {
  firebreak: Config,
  runbook: Runbook,
  scenario: ScenarioFile,
  drill: DrillFile,
  'drill-agent': AgentFile,
};

/** A JSON Schema for each file that people write, by path. Draft 7 is the one that editors' YAML support reads best. */
export function schemaFiles(): [path: string, text: string][] {
  return Object.entries(FORMATS).map(([name, format]) => [
    `schemas/${name}.schema.json`,
    `${JSON.stringify(z.toJSONSchema(format, { io: 'input', target: 'draft-7', unrepresentable: 'any' }), null, 2)}\n`,
  ]);
}
