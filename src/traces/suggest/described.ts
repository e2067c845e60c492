// Drafts from a service's own description of its tools, where there are no traces yet.
import type { Document } from 'yaml';
import { type Operation, readOpenApi } from '../../config/openapi/read.ts';
import { isRecord, valueAt } from '../../data.ts';
import { InputError } from '../../errors.ts';
import { argumentsOf } from '../../gateway/http/arguments.ts';
import type { ListedTool } from '../../gateway/mcp/list-tools.ts';
import { documentOf } from './document.ts';
import { wordsOf } from './draft-types.ts';
import { type Field, fieldsIn, type Resolve, type Schema, typesOf } from './schema-types.ts';

const MAX_TOOL_NAME = 120;
const KEY_FIELD = /^((x-)?idempotency[-_]?key|paypal-request-id)$/i;
/** What an incident needs of an answer: which record it made, and how that stands. */
const RESULT_FIELD = /^(id|status|state|ok|success)$/;

function headerOf(effects: string): string {
  return ` A draft for firebreak.yaml. Before you use it:
 - Check each \`effect: read\`. ${effects}, and a halt does not stop a read.
 - Check each write's \`identity\`: the arguments that make two calls the same business act. With none, all of them count.
 - Remove the tools that the agent does not call, and the fields that nobody needs in an incident.
 - Add the fields of each result that the agent reads, since a replay gives it no others.`;
}

export interface DraftNames {
  agent: string;
  /** The upstream's. */
  name: string;
}

/** @param url Absent for a server that speaks over stdio, which is no upstream. */
export function draftFromMcp(listed: ListedTool[], { agent, name }: DraftNames, url?: string): Document {
  if (listed.length === 0) throw new InputError('The MCP server lists no tool.');
  const tools = listed.map(({ name: tool, inputSchema, outputSchema, annotations }) => {
    const isRead = annotations?.readOnlyHint === true && annotations.destructiveHint !== true;
    const [input, output] = [resolverOf(inputSchema), resolverOf(outputSchema)];
    const result = typesOf(fieldsIn(output(outputSchema), output), output, 2);
    return [tool, draftTool(isRead, fieldsIn(input(inputSchema), input), input, 2, result)];
  });
  const agents = url && { [agent]: { upstreams: { [name]: { url, protocol: 'mcp' } } } };
  return documentOf(
    { version: 1, ...(agents && { agents }), tools: Object.fromEntries(tools) },
    headerOf("It is the server's own hint"),
  );
}

/** @param only The paths to draft, by how they begin. */
export function draftFromOpenApi(file: string, { agent, name }: DraftNames, only: string[]): Document {
  const { origins, operations, resolve } = readOpenApi(file);
  const isWanted = ({ base, path }: Operation): boolean =>
    only.length === 0 || only.some((start) => path.startsWith(start) || (base + path).startsWith(start));
  const tools = new Map<string, object>();
  const routes: Record<string, string> = {};
  let key: string | undefined;
  for (const operation of operations.filter(isWanted)) {
    const { method, base, path, id } = operation;
    const stem =
      wordsOf(id ?? `${method} ${path}`)
        .join('_')
        .slice(0, MAX_TOOL_NAME) || 'call';
    const tool = tools.has(stem) ? `${stem}_${tools.size}` : stem;
    const inputs = operation.inputs();
    const own = inputs.find((input) => KEY_FIELD.test(input.name));
    key ??= own && `${own.in === 'header' ? 'headers' : own.in}.${own.name}`;
    const from = (place: string): Record<string, Field> =>
      Object.fromEntries(
        inputs.filter((input) => input.in === place && input !== own).map((input) => [input.name, input]),
      );
    const args = Object.entries(
      argumentsOf({ path: from('path'), body: from('body'), query: from('query') }),
    ).map(([argument, field]) => ({ ...field, name: argument }));
    const answer = fieldsIn(resolve(operation.success().schema), resolve).filter((field) =>
      RESULT_FIELD.test(field.name),
    );
    tools.set(
      tool,
      draftTool(method === 'GET' || method === 'HEAD', args, resolve, 0, typesOf(answer, resolve, -1)),
    );
    routes[`${method} ${base}${path}`] = tool;
  }
  if (tools.size === 0) throw new InputError('No path of the description begins as --only says.');
  const upstream = {
    url: origins[0] ?? 'https://service.example',
    ...(key && { idempotency: { key } }),
    routes,
  };
  return documentOf(
    {
      version: 1,
      agents: { [agent]: { upstreams: { [name]: upstream } } },
      tools: Object.fromEntries(tools),
    },
    headerOf('It is a guess from the method'),
  );
}

function draftTool(
  isRead: boolean,
  inputs: Field[],
  resolve: Resolve,
  depth: number,
  result: Schema,
): object {
  const args = typesOf(inputs, resolve, depth);
  if (isRead) return { effect: 'read', args, result };
  // By default every argument counts, and then a reworded retry would be another act.
  const stable = inputs
    .filter(({ name, required }) => required && args[name] !== 'prose')
    .map(({ name }) => name);
  const needsIdentity = stable.length > 0 && Object.values(args).includes('prose');
  // A reference can be read again, as it must be to find the record at the service.
  const made = result.id === 'pseudonym' ? { ...result, id: 'reference' } : result;
  return { effect: 'write', ...(needsIdentity && { identity: stable }), args, result: made };
}

/** An MCP tool's schema refers only to its own parts. */
function resolverOf(root: unknown): Resolve {
  return (schema) => {
    const pointer = valueAt(schema, '$ref');
    const found =
      typeof pointer === 'string' ? valueAt(root, pointer.slice('#/'.length).replaceAll('/', '.')) : schema;
    return isRecord(found) ? found : {};
  };
}
