import { existsSync, statSync } from 'node:fs';
import { isRecord, recordsIn, scalarText, valueAt } from '../../data.ts';
import { InputError } from '../../errors.ts';
import { shownPath } from '../files.ts';
import { openDocument, type Resolve } from './document.ts';

const METHODS = ['get', 'head', 'post', 'put', 'patch', 'delete'];

/** An OpenAPI 3 or Swagger 2 file, in one shape. */
export interface Description {
  title: string;
  /** Such as `https://api.stripe.com`. */
  origins: string[];
  /** Those with the more specific paths come first, so the first that matches a request is the right one. */
  operations: Operation[];
  /** Opens a schema, or any part of one. */
  resolve: Resolve;
}

export interface Operation {
  /** In upper case. */
  method: string;
  /** As a route spells it: `/orders/:id`. */
  path: string;
  /** What its server's address puts before the path, such as `/v1`. Often empty. */
  base: string;
  /** Its `operationId`. */
  id: string | undefined;
  /** What the path, the query, the headers and the top level of the body take. */
  inputs(): Input[];
  /** Its first successful response. */
  success(): Success;
}

export interface Input {
  name: string;
  in: 'path' | 'query' | 'header' | 'body';
  required: boolean;
  schema: Record<string, unknown>;
}

export interface Success {
  status: number;
  /** None where it has no body. */
  mediaType: string | undefined;
  example: unknown;
  schema: unknown;
}

const loaded = new Map<string, { stamp: string; description: Description }>();

/**
 * Stubs are made afresh for each run, so a file is read again only once it has changed.
 * @throws InputError if the file is not a description, or describes no operation.
 */
export function readOpenApi(path: string): Description {
  const { ino, size, mtimeMs } = existsSync(path) ? statSync(path) : {};
  const stamp = [ino, size, mtimeMs].join();
  const known = loaded.get(path);
  const description = known?.stamp === stamp ? known.description : describe(path);
  loaded.set(path, { stamp, description });
  return description;
}

function describe(path: string): Description {
  const { root, resolve } = openDocument(path);
  const version = scalarText(valueAt(root, 'openapi') ?? valueAt(root, 'swagger'));
  if (!isRecord(root) || version === undefined) {
    throw new InputError(
      `${shownPath(path)}: this is not an OpenAPI description, since it has no \`openapi\` or \`swagger\` key at its top. Give the JSON or YAML file that the service publishes.`,
    );
  }
  if (!/^[23](\.|$)/.test(version))
    throw new InputError(`${shownPath(path)}: only OpenAPI 3 and Swagger 2 can be read. Convert the file.`);

  const origins = new Set<string>();
  const operations = Object.entries(resolve(root.paths)).flatMap(([template, node]) => {
    const item = template.startsWith('/') ? resolve(node) : {};
    return METHODS.filter((method) => isRecord(item[method])).map((method): Operation => {
      const operation = resolve(item[method]);
      const servers = serversOf(root, operation.servers ?? item.servers ?? root.servers);
      for (const { origin } of servers) if (origin) origins.add(origin);
      const parameters = [item, operation].flatMap((owner) => recordsIn(owner.parameters)).map(resolve);
      return {
        method: method.toUpperCase(),
        path: routePath(template, parameters),
        base: servers[0]?.base ?? '',
        id: scalarText(operation.operationId),
        inputs: () => inputsOf(parameters, resolve(operation.requestBody), resolve),
        success: () => successOf(resolve(operation.responses), resolve),
      };
    });
  });
  if (operations.length === 0)
    throw new InputError(`${shownPath(path)}: this OpenAPI description has no operation under \`paths\`.`);
  const title = scalarText(valueAt(root, 'info.title')) ?? '';
  return { title, origins: [...origins], operations: mostSpecificFirst(operations), resolve };
}

function serversOf(root: Record<string, unknown>, servers: unknown): { origin: string; base: string }[] {
  const [scheme = 'https'] =
    Array.isArray(root.schemes) && !root.schemes.includes('https') ? root.schemes : [];
  const host = typeof root.host === 'string' ? `${scheme}://${root.host}` : '';
  const urls = recordsIn(servers ?? [{ url: host + (scalarText(root.basePath) ?? '') }]).map(
    ({ url, variables }) =>
      (scalarText(url) ?? '').replaceAll(
        /\{([^}]+)\}/g,
        (_whole, name: string) => scalarText(valueAt(variables, `${name}.default`)) ?? name,
      ),
  );
  return urls.map((url) => {
    const [, origin = '', base = ''] = /^(https?:\/\/[^/]+)?\.?(.*?)\/*$/s.exec(url) ?? [];
    return { origin, base: escaped(base && !base.startsWith('/') ? `/${base}` : base) };
  });
}

/** `/orders/{order-id}:cancel` as `/orders/:order_id\:cancel`. GitHub marks a parameter that may hold slashes. */
function routePath(template: string, parameters: Record<string, unknown>[]): string {
  const [path = ''] = template.split(/[?#]/);
  return path
    .replaceAll(/\}(\{[^}]*\})+/g, '}')
    .split(/\{([^{}]+)\}/)
    .map((part, index, parts) => {
      if (index % 2 === 0) return escaped(part);
      const spans = parameters.some((one) => one.name === part && one['x-multi-segment'] === true);
      const name = part.replaceAll(/\W/g, '_').replace(/^\d/, '_$&');
      return `${spans ? '*' : ':'}${/^[\w$]/.test(parts[index + 1] ?? '') ? `"${name}"` : name}`;
    })
    .join('');
}

function escaped(text: string): string {
  return text.replaceAll(/[\s\P{ASCII}]/gu, encodeURIComponent).replaceAll(/[{}()[\]+?!:*\\]/g, '\\$&');
}

/** Segment by segment: plain text, then a parameter with text, then a parameter, then one that spans segments. */
function mostSpecificFirst(operations: Operation[]): Operation[] {
  const kindOf = (segment: string): number =>
    segment.startsWith('*') ? 3 : /^:\w+$/.test(segment) ? 2 : Number(/(?<!\\):/.test(segment));
  return operations
    .map((operation) => ({ operation, rank: `${operation.path.split('/').map(kindOf).join('')}9` }))
    .toSorted((one, other) => Number(one.rank > other.rank) - Number(one.rank < other.rank))
    .map(({ operation }) => operation);
}

const PLACES = new Map<unknown, Input['in']>([
  ['path', 'path'],
  ['query', 'query'],
  ['header', 'header'],
  ['formData', 'body'],
]);

function inputsOf(
  parameters: Record<string, unknown>[],
  body: Record<string, unknown>,
  resolve: Resolve,
): Input[] {
  const named = parameters.flatMap((parameter): Input[] => {
    const place = PLACES.get(parameter.in);
    const name = scalarText(parameter.name) ?? '';
    const schema = resolve(parameter.schema ?? parameter);
    if (!place) return [];
    const spelled = place === 'path' ? name.replaceAll(/\W/g, '_') : name;
    return [{ name: spelled, in: place, required: parameter.required === true, schema }];
  });
  const whole = resolve(
    (parameters.find((one) => one.in === 'body') ?? preferred(body.content)?.[1])?.schema,
  );
  const parts = [whole, ...recordsIn(whole.allOf).map(resolve)];
  const required = parts.flatMap((part) => part.required);
  const fields = parts
    .flatMap((part) => Object.entries(resolve(part.properties)))
    .map(([name, schema]): Input => ({
      name,
      in: 'body',
      required: required.includes(name),
      schema: resolve(schema),
    }));
  return [...new Map([...named, ...fields].map((input) => [`${input.in} ${input.name}`, input])).values()];
}

function successOf(responses: Record<string, unknown>, resolve: Resolve): Success {
  const codes = Object.keys(responses);
  // `default` beside other codes nearly always describes an error.
  const code =
    codes.find((one) => one.startsWith('2')) ??
    (codes.length === 1 && codes[0] === 'default' ? 'default' : '');
  const response = resolve(responses[code]);
  const status = Number(code) || 200;
  const [mediaType, media] = preferred(response.content) ?? [];
  if (media) {
    const [named] = Object.values(resolve(media.examples));
    return { status, mediaType, example: media.example ?? resolve(named).value, schema: media.schema };
  }
  const example = resolve(response.examples)['application/json'];
  const hasBody = response.schema !== undefined || example !== undefined;
  return { status, mediaType: hasBody ? 'application/json' : undefined, example, schema: response.schema };
}

function preferred(content: unknown): [string, Record<string, unknown>] | undefined {
  const types = Object.entries(isRecord(content) ? content : {});
  const [type, media] = types.find(([one]) => one.includes('json')) ?? types[0] ?? [];
  return type === undefined
    ? undefined
    : [type.includes('*') ? 'application/json' : type, isRecord(media) ? media : {}];
}
