// The tools of an MCP service in a YAML file.
import { z } from 'zod';
import { mcp, type ToolListing } from '../../stubs/mcp.ts';
import type { AnyStub } from '../../stubs/stub.ts';
import { RouteEntry, toRoutes } from './route-file.ts';

const ToolName = z
  .string()
  .regex(
    /^(?!initialize$)[\w.-]{1,128}$/,
    'must be up to 128 letters, digits, dots, dashes or underscores, and not "initialize"',
  );

const ToolEntry = RouteEntry.omit({ match: true, name: true }).extend({
  description: z.string().optional(),
  /** The JSON Schema of its arguments, which clients show to a model. */
  inputSchema: z.record(z.string(), z.json()).optional(),
});
type ToolEntry = z.infer<typeof ToolEntry>;

export const Tools = z.record(ToolName, ToolEntry);

export function toMcpStub(tools: z.infer<typeof Tools>): AnyStub {
  return mcp(toRoutes(tools), Object.entries(tools).map(listingOf));
}

function listingOf([name, tool]: [string, ToolEntry]): ToolListing {
  const { effect, description = name, identity = [], varies = [], filter = [] } = tool;
  const named = [...identity, ...varies].flatMap(
    (field) => /^(?:args|body)\.([^.*]+)/.exec(field)?.[1] ?? [],
  );
  const properties = Object.fromEntries([...named, ...filter].map((argument) => [argument, {}]));
  return {
    name,
    description,
    inputSchema: { type: 'object', ...(tool.inputSchema ?? { properties, additionalProperties: true }) },
    annotations: { readOnlyHint: effect === 'read', idempotentHint: effect === 'idempotent' },
  };
}
