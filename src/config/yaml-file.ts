import {
  Document,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isScalar,
  LineCounter,
  parseAllDocuments,
  visit,
  type YAMLError,
} from 'yaml';
import type { z } from 'zod';
import { InputError } from '../errors.ts';
import { exactNumber } from '../json.ts';
import { readTextFile, shownPath } from './files.ts';
import { parse, type Problem } from './problems.ts';

/**
 * Reads a YAML or JSON file into a schema's type.
 * @param check Finds what the schema cannot see, such as a name that another file must declare.
 * @throws InputError with the file, line and cause of every problem.
 */
export function readYamlFile<T>(path: string, schema: z.ZodType<T>, check?: (value: T) => Problem[]): T {
  const lineCounter = new LineCounter();
  const text = textOf(path);
  const documents = parseAllDocuments(text, { lineCounter, prettyErrors: false, merge: true });
  const at = (offset: number): string =>
    `${shownPath(path)}:${Math.max(1, lineCounter.linePos(offset).line)}`;

  if (text.includes('\0')) throw new InputError(`${at(0)}: this is not UTF-8 text. Save it as UTF-8.`);
  const [syntax] = documents.flatMap(({ errors }) => errors);
  if (syntax) throw new InputError(`${at(syntax.pos[0])}: this is not valid YAML. ${causeOf(syntax)}.`);
  const [document = new Document(), second] = documents.filter(hasContents);
  if (second)
    throw new InputError(
      `${at(second.range[0])}: a second document starts here. Remove the ---, or split the file.`,
    );
  const curly = curlyQuotesIn(document).map(
    (offset) => `${at(offset)}: YAML takes a curly quote as part of the text. Use a straight one.`,
  );
  if (curly.length > 0) throw new InputError([...new Set(curly)].join('\n'));

  const cycle = cyclicAliasIn(document);
  if (cycle !== undefined)
    throw new InputError(
      `${at(cycle)}: this alias is inside its own anchor, so it never ends. Write the value out.`,
    );
  keepDigits(document);

  const parsed = parse(schema, toData(document, at(0)));
  const problems = parsed.ok ? (check?.(parsed.value) ?? []) : parsed.problems;
  if (parsed.ok && problems.length === 0) return parsed.value;
  const lines = problems.map((problem) => `${at(offsetOf(document, problem.path))}: ${problem.message}`);
  throw new InputError(lines.join('\n'));
}

/** Problems that were found after a file was read, each with the file and line. */
export function messagesIn(path: string, problems: Problem[]): string[] {
  if (problems.length === 0) return [];
  const lineCounter = new LineCounter();
  const [document = new Document()] = parseAllDocuments(textOf(path), { lineCounter, merge: true }).filter(
    hasContents,
  );
  return problems.map((problem) => {
    const { line } = lineCounter.linePos(offsetOf(document, problem.path));
    return `${shownPath(path)}:${Math.max(1, line)}: ${problem.message}`;
  });
}

/** YAML counts a lone CR as a line end, and the parser does not. */
function textOf(path: string): string {
  return readTextFile(path).replaceAll(/\r\n?/g, '\n');
}

function hasContents({ contents }: Document): boolean {
  return !isScalar(contents) || contents.value !== null;
}

function causeOf({ code, message }: YAMLError): string {
  // Some of the parser's messages end by quoting the text, which could be a secret.
  const cause = message.replace(/: .*/s, '');
  return code === 'BLOCK_AS_IMPLICIT_KEY'
    ? `${cause}. Check the indent, and quote text that holds a colon`
    : cause;
}

/** Where text opens with a quote that a chat or a wiki has curled. Such a name would quietly match nothing. */
function curlyQuotesIn(document: Document): number[] {
  const offsets: number[] = [];
  visit(document, {
    Scalar(_key, { type, source = '', range }) {
      if (type === 'PLAIN' && range && /^[‘’“”„]/.test(source)) offsets.push(range[0]);
    },
  });
  return offsets;
}

/** An anchor comes before its aliases, so every cycle has an alias inside the node that it names. */
function cyclicAliasIn(document: Document): number | undefined {
  const anchors = new Map<string, unknown>();
  let offset: number | undefined;
  visit(document, {
    Node(_key, node, path) {
      if (!isAlias(node)) {
        if (node.anchor) anchors.set(node.anchor, node);
      } else if (path.some((outer) => outer === anchors.get(node.source))) offset ??= node.range?.[0] ?? 0;
    },
  });
  return offset;
}

/** A 64-bit id is kept as its digits. As a number it would name somebody else. */
function keepDigits(document: Document): void {
  visit(document, {
    Scalar(_key, scalar) {
      if (typeof scalar.value === 'number' && /^-?[1-9]\d{15,}$/.test(scalar.source ?? ''))
        scalar.value = exactNumber(scalar.source ?? '');
    },
  });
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
