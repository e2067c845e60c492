import { dirname, resolve } from 'node:path';
import { unescape } from 'node:querystring';
import { CORE_SCHEMA, load, Type, YAMLException } from 'js-yaml';
import { isRecord } from '../../data.ts';
import { InputError } from '../../errors.ts';
import { NotJson, parseJson } from '../../json.ts';
import { declared } from '../../names.ts';
import { inert } from '../../wording.ts';
import { readTextFile, shownPath } from '../files.ts';

const LIMIT_MIB = 100;
const MAX_HOPS = 50;

/** With `<<`, and without the timestamps that would turn an example's date into a `Date`. */
const YAML = CORE_SCHEMA.extend({
  implicit: [new Type('tag:yaml.org,2002:merge', { kind: 'scalar', resolve: (text) => text === '<<' })],
});

/** Follows a node's `$ref`, if it has one. What is not a map comes back as an empty one. */
export type Resolve = (node: unknown) => Record<string, unknown>;

/** A description's data. Its references are followed only when asked for, since most never are. */
export function openDocument(path: string): { root: unknown; resolve: Resolve } {
  const rootFile = resolve(path);
  const root = dataIn(rootFile);
  const files = new Map([[rootFile, root]]);

  function targetOf(reference: string): unknown {
    const refuse = (why: string): InputError =>
      new InputError(`${shownPath(path)}: the $ref "${inert(reference).slice(0, 200)}" ${why}.`);
    if (/^https?:/.test(reference)) throw refuse('is not fetched. Bundle the description into one file');
    const [name = '', pointer = ''] = reference.split('#');
    const file = name ? resolve(dirname(rootFile), name) : rootFile;
    if (!files.has(file)) files.set(file, anchored(dataIn(file), file));
    const target = pointer.split('/').slice(1).reduce(child, files.get(file));
    if (target === undefined) throw refuse('names nothing. Mend it, or give the route a `reply`');
    return target;
  }

  return {
    root,
    resolve(node) {
      for (let hops = 0; isRecord(node) && typeof node.$ref === 'string'; hops++) {
        if (hops === MAX_HOPS) throw new InputError(`${shownPath(path)}: a $ref leads back to itself.`);
        node = targetOf(node.$ref);
      }
      return isRecord(node) ? node : {};
    },
  };
}

/** `js-yaml`, since the parser that gives Firebreak's own files their line numbers is too slow for megabytes. */
function dataIn(file: string): unknown {
  const text = readTextFile(file, LIMIT_MIB);
  const refuse = (linesBefore: number | undefined, format: string): InputError =>
    new InputError(
      `${shownPath(file)}${linesBefore === undefined ? '' : `:${linesBefore + 1}`}: this is not an OpenAPI description, since it is not valid ${format}.`,
    );
  const json = /^\s*\{/.test(text) ? parseJson(text) : undefined;
  if (json !== undefined && !(json instanceof NotJson)) return json;
  try {
    return load(text, { schema: YAML, json: true });
  } catch (error) {
    if (json) throw refuse(json.linesBefore, 'JSON');
    if (!(error instanceof YAMLException)) throw refuse(undefined, 'YAML');
    throw refuse(error.mark?.line, `YAML (${inert(error.reason).slice(0, 100)})`);
  }
}

function child(node: unknown, step: string): unknown {
  const key = unescape(step).replaceAll('~1', '/').replaceAll('~0', '~');
  if (Array.isArray(node)) return node[Number(key)];
  return isRecord(node) ? declared(node, key) : undefined;
}

/** Makes a second file's references absolute, so that they can be followed from anywhere. */
function anchored(data: unknown, file: string): unknown {
  const nodes = new Set([data]);
  for (const node of nodes) {
    if (typeof node !== 'object' || node === null) continue;
    for (const value of Object.values(node)) nodes.add(value);
    if (!isRecord(node) || typeof node.$ref !== 'string' || /^https?:/.test(node.$ref)) continue;
    const [name = '', pointer = ''] = node.$ref.split('#');
    node.$ref = `${name ? resolve(dirname(file), name) : file}#${pointer}`;
  }
  return data;
}
