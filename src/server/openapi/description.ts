import { STATUS_CODES } from 'node:http';
import { createRequire } from 'node:module';
import { z } from 'zod';
import { rolesWith } from '../../roles.ts';
import { ACCESS, SERVER } from './access.ts';
import { AGENTS } from './agents.ts';
import { Failure, text } from './answers.ts';
import { DATASETS } from './datasets.ts';
import { EFFECTS } from './effects.ts';
import { GOVERNANCE } from './governance.ts';
import { HOOKS } from './hooks.ts';
import { INCIDENTS } from './incidents.ts';
import type { Operation } from './operation.ts';
import { TRACES } from './traces.ts';

const manifest: { version: string } = createRequire(import.meta.url)('firebreak/package.json');

const TAGS = { SERVER, ACCESS, AGENTS, INCIDENTS, EFFECTS, HOOKS, TRACES, GOVERNANCE, DATASETS };
const JSON_TYPE = 'application/json';
const PARAMETER = /:(\w+)/g;

const FAILURES = {
  400: 'The request is not valid.',
  401: 'The token or the signature is missing, expired or revoked.',
  403: "The caller's role, team or clearance does not allow it.",
  404: 'There is no such thing.',
  409: 'The state of the thing does not allow it now.',
  413: 'The body is larger than the route takes.',
  500: 'The server failed. Nothing was acknowledged.',
  503: 'The store, or another system, did not answer. Nothing was acknowledged.',
};

export const OPERATIONS = Object.entries(TAGS).flatMap(([tag, operations]) =>
  Object.entries(operations).map(([route, operation]) => {
    const [method = '', path = ''] = route.split(' ');
    const whole = path.startsWith('/') ? path : `/api/v1/${path}`;
    return { ...operation, route, method, path: whole, tag: tag.toLowerCase() };
  }),
);

/** The OpenAPI 3.1 description of every route but the console's pages, as JSON. */
export const DESCRIPTION = describeApi();

function describeApi(): string {
  // Each schema's place is filled at the end, in one conversion, so that those with an id are written once.
  const slots: { schema: z.ZodType; slot: object }[] = [];
  function slotFor(schema: z.ZodType): object {
    const slot = {};
    slots.push({ schema, slot });
    return slot;
  }

  const paths: Record<string, Record<string, object>> = {};
  for (const { route, method, path, tag, ...operation } of OPERATIONS) {
    (paths[path.replaceAll(PARAMETER, '{$1}')] ??= {})[method.toLowerCase()] = {
      operationId: route.toLowerCase().replaceAll(/\W+/g, '-'),
      tags: [tag],
      ...describeAccess(operation),
      ...describeExchange(path, operation, slotFor),
    };
  }
  const content = { [JSON_TYPE]: { schema: slotFor(Failure) } };
  const responses = Object.entries(FAILURES).map(([status, description]) => [
    status,
    { description, content },
  ]);
  const signatures = OPERATIONS.flatMap(({ signature: name }) =>
    name ? [[name, { type: 'apiKey', in: 'header', name, description: 'An HMAC of the body.' }]] : [],
  );

  const all = z.object(Object.fromEntries(slots.map(({ schema }, index) => [index, schema])));
  const { properties, $defs } = z.toJSONSchema(all, { io: 'input', unrepresentable: 'any' });
  for (const [index, { slot }] of slots.entries()) Object.assign(slot, properties?.[index]);

  return JSON.stringify({
    openapi: '3.1.0',
    info: { title: 'Firebreak', version: manifest.version, license: { name: 'MIT', identifier: 'MIT' } },
    paths,
    components: {
      schemas: $defs,
      responses: Object.fromEntries(responses),
      securitySchemes: {
        token: { type: 'http', scheme: 'bearer', description: 'From `firebreak token create`.' },
        ...Object.fromEntries(signatures),
      },
    },
  }).replaceAll('"#/$defs/', '"#/components/schemas/');
}

function describeAccess({ summary, notes, right, signature }: Operation): object {
  if (!right) return { summary, description: notes, security: [] };
  const roles = rolesWith(right);
  return {
    summary,
    description: `Takes the right \`${right}\`. Roles: ${roles.join(', ')}. ${notes ?? ''}`.trim(),
    security: [{ token: [] }, ...(signature ? [{ [signature]: [] }] : [])],
    'x-right': right,
    'x-roles': roles,
  };
}

function describeExchange(
  path: string,
  { right, params, query = {}, body, answer, statuses = [200], mediaTypes = [JSON_TYPE] }: Operation,
  slotFor: (schema: z.ZodType) => object,
): object {
  const contentOf = (schema: z.ZodType): object =>
    Object.fromEntries(mediaTypes.map((type) => [type, { schema: slotFor(schema) }]));
  const parameter = (place: string, name: string, schema: z.ZodType): object => ({
    name,
    in: place,
    required: !schema.safeParse(undefined).success,
    schema: slotFor(schema),
  });
  const failures = right || body ? Object.keys(FAILURES) : ['500', '503'];
  return {
    parameters: [
      ...[...path.matchAll(PARAMETER)].map(([, name = '']) =>
        parameter('path', name, params?.[name] ?? text),
      ),
      ...Object.entries(query).map(([name, schema]) => parameter('query', name, schema)),
    ],
    requestBody: body && { required: true, content: contentOf(body) },
    responses: Object.fromEntries([
      ...statuses.map((status) => [
        status,
        { description: STATUS_CODES[status], content: contentOf(answer) },
      ]),
      ...failures.map((status) => [status, { $ref: `#/components/responses/${status}` }]),
    ]),
  };
}
