import { readFileSync, statSync } from 'node:fs';
import { relative } from 'node:path';
import { type Document, isCollection, isMap, isNode, isScalar, LineCounter, parseDocument } from 'yaml';
import type { z } from 'zod';
import { errorCode, InputError } from '../errors.ts';
import { parse, type Problem } from './problems.ts';

const MAX_FILE_BYTES = 1024 * 1024;

/** Reads a small text file that a person wrote or saved. */
export function readTextFile(path: string): string {
  try {
    if (statSync(path).size <= MAX_FILE_BYTES) return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    throw unreadable(path, error);
  }
  throw new InputError(`${shownPath(path)}: the file is larger than the limit of 1 MiB.`);
}

export function unreadable(path: string, error: unknown): InputError {
  const code = errorCode(error);
  const cause = { ENOENT: 'there is no such file', EISDIR: 'this is a folder', EACCES: 'permission denied' };
  const reason = Object.entries(cause).find(([known]) => known === code)?.[1] ?? `cannot be read (${code})`;
  return new InputError(`${shownPath(path)}: ${reason}. Check the path.`);
}

/** A path as the user would type it from here. */
export function shownPath(path: string): string {
  const near = relative(process.cwd(), path);
  return near.startsWith('../..') ? path : near || '.';
}

/**
 * Reads a YAML or JSON file into a schema's type.
 * @param check Finds what the schema cannot see, such as a name that another file must declare.
 * @throws InputError with the file, line and cause of every problem.
 */
export function readYamlFile<T>(path: string, schema: z.ZodType<T>, check?: (value: T) => Problem[]): T {
  const lineCounter = new LineCounter();
  // YAML counts a lone CR as a line end, and the parser does not.
  const text = readTextFile(path).replaceAll(/\r\n?/g, '\n');
  const document = parseDocument(text, { lineCounter, prettyErrors: false, merge: true });
  const at = (offset: number): string =>
    `${shownPath(path)}:${Math.max(1, lineCounter.linePos(offset).line)}`;

  const [syntax] = document.errors;
  if (syntax) {
    // Some of the parser's messages end by quoting the text, which could be a secret.
    const cause = syntax.message.replace(/: .*/s, '');
    throw new InputError(`${at(syntax.pos[0])}: this is not valid YAML. ${cause}.`);
  }

  const parsed = parse(schema, toData(document, at(0)));
  const problems = parsed.ok ? (check?.(parsed.value) ?? []) : parsed.problems;
  if (parsed.ok && problems.length === 0) return parsed.value;
  const lines = problems.map((problem) => `${at(offsetOf(document, problem.path))}: ${problem.message}`);
  throw new InputError(lines.join('\n'));
}

function toData(document: Document, place: string): unknown {
  try {
    return document.toJS() ?? {};
  } catch {
    throw new InputError(
      `${place}: a YAML alias has no anchor, or expands too far. Quote text that starts with *.`,
    );
  }
}

/** Where the deepest part of `path` that exists begins. */
function offsetOf(document: Document, path: readonly PropertyKey[]): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const key of path) {
    if (!isCollection(node)) break;
    const pair = isMap(node)
      ? node.items.find((item) => isScalar(item.key) && String(item.key.value) === key)
      : undefined;
    node = pair ? pair.value : node.get(key, true);
    const marker = pair?.key ?? node;
    if (isNode(marker) && marker.range) offset = marker.range[0];
  }
  return offset;
}
