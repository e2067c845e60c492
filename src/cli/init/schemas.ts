import { z } from 'zod';
import { CONNECTORS } from '../../builtins/connectors/index.ts';
import { shippedPlugins } from '../../builtins/index.ts';
import { ScenarioFile } from '../../chaos/scenario-file.ts';
import { Config } from '../../config/config.ts';
import { AgentFile } from '../../drills/agent-file.ts';
import { DrillFile } from '../../drills/drill-file.ts';
import { ActionName, Runbook } from '../../incidents/runbook.ts';
import { Name } from '../../names.ts';

/** An editor knows the settings of the shipped types, and lets a plug-in's pass. */
const Connector = z.union([
  ...CONNECTORS.flatMap(({ type, settings }) =>
    settings instanceof z.ZodObject ? [settings.extend({ type: z.literal(type) })] : [],
  ),
  z.looseObject({
    type: z.string().regex(new RegExp(`^(?!(${CONNECTORS.map(({ type }) => type).join('|')})$)`)),
  }),
]);

const FORMATS = {
  firebreak: Config.extend({ connectors: z.record(Name, Connector).default({}) }),
  runbook: Runbook,
  scenario: ScenarioFile,
  drill: DrillFile,
  'drill-agent': AgentFile,
};

/** A JSON Schema for each file that people write, by path. Draft 7 is the one that editors' YAML support reads best. */
export function schemaFiles(): [path: string, text: string][] {
  const { actionNames } = shippedPlugins({ root: '.', config: Config.parse({}) });
  return Object.entries(FORMATS).map(([name, format]) => {
    const schema = z.toJSONSchema(format, {
      io: 'input',
      target: 'draft-7',
      unrepresentable: 'any',
      override({ zodSchema, jsonSchema }) {
        if (zodSchema === ActionName) jsonSchema.examples = actionNames;
      },
    });
    return [`schemas/${name}.schema.json`, `${JSON.stringify(schema, null, 2)}\n`];
  });
}
