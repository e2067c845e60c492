import { STATUS_CODES } from 'node:http';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { z } from 'zod';
import { PACKAGE_ROOT } from '../../package-root.ts';
import { rolesWith } from '../../roles.ts';
import { addressOf, DEFAULT_MAX_BODY_BYTES, type Route } from '../route.ts';
import { ROUTES } from '../routes/index.ts';
import { answerSchemas, type Schema } from './answer-schemas.ts';

const manifest: { version: string } = createRequire(import.meta.url)('firebreak/package.json');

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

const Failure = z
  .object({ error: z.string().describe('The cause and the next step. It never quotes a payload.') })
  .meta({ id: 'Error' });

/** The OpenAPI 3.1 description of every route, as JSON. It reads the source, so only the build can make it. */
export function describeApi(): string {
  const { answers, components } = answerSchemas(
    PACKAGE_ROOT,
    join(PACKAGE_ROOT, 'src/server/routes/index.ts'),
  );
  const tagged = Object.entries<readonly Route[]>(ROUTES).flatMap(([tag, routes]) =>
    routes.map((route) => ({ tag, route })),
  );

  // Each schema's place is filled at the end, in one conversion, so that those with an id are written once.
  const slots: { schema: z.ZodType; slot: object }[] = [];
  function slotFor(schema: z.ZodType): object {
    const slot = {};
    slots.push({ schema, slot });
    return slot;
  }

  const paths: Record<string, Record<string, object>> = {};
  for (const { tag, route } of tagged) {
    const { method, path } = addressOf(route);
    (paths[path.replaceAll(PARAMETER, '{$1}')] ??= {})[method.toLowerCase()] = {
      operationId: route.name.toLowerCase().replaceAll(/\W+/g, '-'),
      tags: [tag],
      ...describeAccess(route),
      ...describeExchange(route, answers[route.name], slotFor),
    };
  }
  const content = { [JSON_TYPE]: { schema: slotFor(Failure) } };
  const responses = Object.entries(FAILURES).map(([status, description]) => [
    status,
    { description, content },
  ]);
  const signatures = tagged
    .flatMap(({ route }) => route.signature?.header ?? [])
    .map((name) => [name, { type: 'apiKey', in: 'header', name, description: 'An HMAC of the body.' }]);

  const all = z.object(Object.fromEntries(slots.map(({ schema }, index) => [index, schema])));
  const { properties, $defs } = z.toJSONSchema(all, { io: 'input', unrepresentable: 'any' });
  for (const [index, { slot }] of slots.entries()) Object.assign(slot, properties?.[index]);
  const shared = Object.keys($defs ?? {}).find((name) => name in components);
  if (shared)
    throw new Error(`A request's schema and an answer's type are both named ${shared}. Rename one.`);

  return JSON.stringify({
    openapi: '3.1.0',
    info: { title: 'Firebreak', version: manifest.version, license: { name: 'MIT', identifier: 'MIT' } },
    paths,
    components: {
      schemas: { ...$defs, ...components },
      responses: Object.fromEntries(responses),
      securitySchemes: {
        token: { type: 'http', scheme: 'bearer', description: 'From `firebreak token create`.' },
        ...Object.fromEntries(signatures),
      },
    },
  }).replaceAll('"#/$defs/', '"#/components/schemas/');
}

function describeAccess({ summary, notes, right, signature }: Route): object {
  if (right === 'none') return { summary, description: notes, security: [] };
  const roles = rolesWith(right);
  return {
    summary,
    description: `Takes the right \`${right}\`. Roles: ${roles.join(', ')}. ${notes ?? ''}`.trim(),
    security: [{ token: [] }, ...(signature ? [{ [signature.header]: [] }] : [])],
    'x-right': right,
    'x-roles': roles,
  };
}

function describeExchange(
  route: Route,
  answer: Schema | undefined,
  slotFor: (schema: z.ZodType) => object,
): object {
  const { right, params, query = {}, body, statuses = [200], mediaTypes = [JSON_TYPE] } = route;
  const contentOf = (schema?: object): object =>
    Object.fromEntries(mediaTypes.map((type) => [type, { schema }]));
  const parameter = (place: string, name: string, schema: z.ZodType): object => ({
    name,
    in: place,
    required: !schema.safeParse(undefined).success,
    schema: slotFor(schema),
  });
  const failures = right !== 'none' || body ? Object.keys(FAILURES) : ['500', '503'];
  return {
    parameters: [
      ...[...route.name.matchAll(PARAMETER)].map(([, name = '']) =>
        parameter('path', name, params?.[name] ?? z.string()),
      ),
      ...Object.entries(query).map(([name, schema]) => parameter('query', name, schema)),
    ],
    requestBody: body && {
      required: true,
      content: contentOf(slotFor(body)),
      'x-max-bytes': route.maxBodyBytes ?? DEFAULT_MAX_BODY_BYTES,
    },
    responses: Object.fromEntries([
      ...statuses.map((status) => [
        status,
        { description: STATUS_CODES[status], content: contentOf(answer) },
      ]),
      ...failures.map((status) => [status, { $ref: `#/components/responses/${status}` }]),
    ]),
  };
}
