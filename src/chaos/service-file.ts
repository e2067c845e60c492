import { resolve } from 'node:path';
import { z } from 'zod';
import { IdempotencyEntry } from '../../stubs/idempotency.ts';
import { model, scripted } from '../../stubs/model.ts';
import { problemWith } from '../../stubs/model/arguments.ts';
import { described } from '../../stubs/openapi/stub.ts';
import { SEND, smtp } from '../../stubs/smtp.ts';
import type { AnyStub, Route } from '../../stubs/stub.ts';
import { EnvName, Path } from '../config/fields.ts';
import { readOpenApi } from '../config/openapi/read.ts';
import { type Problem, problem } from '../config/problems.ts';
import { FaultName } from './faults/index.ts';
import { checkRoutes, Routes, toRoutes } from './route-file.ts';
import type { ScenarioService } from './scenario.ts';
import { toMcpStub, Tools } from './tool-file.ts';

const ToolCall = { call: z.string(), args: z.record(z.string(), z.json()).default({}) };

const ScriptedCall = z
  .strictObject({
    ...ToolCall,
    reword: z.string().optional(),
    key: z.string().optional(),
    check: z.strictObject(ToolCall).optional(),
  })
  .superRefine((call, context) => {
    const message = problemWith(call);
    if (message) context.addIssue({ code: 'custom', message });
  });

export const ScriptStep = z.union(
  [
    ScriptedCall,
    z.strictObject({ together: z.array(ScriptedCall).min(1) }),
    z.strictObject({ say: z.string() }),
  ],
  'must be { call: TOOL, args: {…} }, { together: [calls] } or { say: TEXT }',
);

const ServiceRouteKey = z
  .string()
  .refine(
    (key) => key === SEND || Routes.keyType.safeParse(key).success,
    'must be a method and a path, such as "POST /refunds" or "GET /orders/:id"',
  );

/** One entry of a scenario's `services`. */
export const ServiceEntry = z.strictObject({
  env: EnvName.optional(),
  origin: z
    .url({ protocol: /^(http|smtp)s?$/, error: 'must be an address such as https://slack.com' })
    .optional(),
  faults: z.array(FaultName).optional(),
  idempotency: IdempotencyEntry.default('none'),
  protocol: z.enum(['http', 'smtp', 'mcp']).optional(),
  /** A description, for the routes and replies that `routes` does not give. */
  openapi: Path.optional(),
  routes: z.record(ServiceRouteKey, Routes.valueType).default({}),
  tools: Tools.optional(),
  /** Makes the service a model that takes these steps in order. */
  script: z.array(ScriptStep).optional(),
});
export type ServiceEntry = z.infer<typeof ServiceEntry>;

export function checkService(name: string, entry: ServiceEntry): Problem[] {
  const { origin, routes, tools = {} } = entry;
  const protocol = protocolOf(entry);
  const at = (...keys: string[]): string[] => ['services', name, ...keys];
  const misplaced = (['openapi', 'script', 'tools'] as const)
    .map((key) => ({ key, needs: key === 'tools' ? 'mcp' : 'http' }))
    .filter(({ key, needs }) => entry[key] !== undefined && protocol !== needs)
    .map(({ key, needs }) => problem(at(key), `needs \`protocol: ${needs}\``));
  const foreign = Object.keys(routes)
    .filter((key) => protocol === 'mcp' || (key === SEND) !== (protocol === 'smtp'))
    .map((key) => problem(at('routes', key), FOREIGN_ROUTE[protocol]));
  const isOriginWrong = origin !== undefined && origin.startsWith('smtp') !== (protocol === 'smtp');
  return [
    ...misplaced,
    ...foreign,
    ...(isOriginWrong ? [problem(at('origin'), `is not an address for \`protocol: ${protocol}\``)] : []),
    ...checkRoutes(at('routes'), routes),
    ...checkRoutes(at('tools'), tools),
  ];
}

const FOREIGN_ROUTE = {
  http: 'needs `protocol: smtp`',
  smtp: `is not a route of a mail server, which has only ${SEND}`,
  mcp: 'is not a route of an MCP server. Name each tool under `tools`',
};

/** @param folder Where the entry's file is. */
export function toService(entry: ServiceEntry, folder = '.'): ScenarioService {
  const { env, origin, faults, idempotency } = entry;
  return { env, origin, faults, idempotency, ...stubOf(entry, folder) };
}

function protocolOf({ protocol, origin }: ServiceEntry): NonNullable<ServiceEntry['protocol']> {
  return protocol ?? (origin?.startsWith('smtp') ? 'smtp' : 'http');
}

function stubOf(entry: ServiceEntry, folder: string): AnyStub {
  const { routes, tools = {}, script, openapi } = entry;
  const protocol = protocolOf(entry);
  if (protocol === 'smtp') return smtp(toRoutes(routes));
  if (protocol === 'mcp') return toMcpStub(tools);
  const own = openapi === undefined ? toRoutes(routes) : withDescription(routes, resolve(folder, openapi));
  const modelled = script ? model(scripted(script)) : undefined;
  // What the file states of a route wins, and what its description says comes last.
  const kept = Object.entries(own).filter(([key]) => key in routes || !modelled?.routes[key]);
  return { ...modelled, routes: { ...modelled?.routes, ...Object.fromEntries(kept) } };
}

function withDescription(entries: Routes, path: string): Record<string, Route[]> {
  const { routes: rest, completing } = described(readOpenApi(path));
  const routes = toRoutes(entries);
  for (const [key, cases] of Object.entries(routes)) {
    const stated = [entries[key]].flat();
    routes[key] = cases.map((route, index) => {
      const { reply, list, status } = stated[index] ?? {};
      return reply === undefined && list === undefined ? completing(route, status) : route;
    });
  }
  for (const [key, cases] of Object.entries(rest)) routes[key] ??= cases;
  return routes;
}
