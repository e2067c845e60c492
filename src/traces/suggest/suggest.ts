import { Document, isScalar, visit } from 'yaml';
import { InputError } from '../../errors.ts';
import { jsonOrText } from '../../data.ts';
import { UNDECLARED } from '../../policy/lookup.ts';
import type { RawSpan } from '../../policy/spans/raw-span.ts';
import { BadLines, readFiles } from '../read-files.ts';
import { draftFields, wordsOf } from './draft-types.ts';
import { Sightings } from './sightings.ts';

const MAX_NAMES = 1000;
const FAILURE_TEXT = /^Error/;
const READ_VERB =
  /^(get|list|search|find|lookup|look|read|fetch|describe|show|view|count|calculate|think|retrieve)$/;
const WRITE_VERB =
  /^(and|or|create|update|delete|set|send|write|add|remove|cancel|book|pay|refund|lock|mark)$/;

const HEADER = ` A draft for firebreak.yaml. It holds names, kinds of value and rounded bounds, and no value. Before you use it:
 - Check each \`effect: read\`. It is a guess from the tool's name, and a halt does not stop a read.
 - Give each write an \`identity\`: the arguments that make two calls the same business act.
 - Remove the fields that nobody needs in an incident. Numbers and dates are stored as they are.
 - Add what is missing. A key that could be data, such as a user name in a map, was left out.`;

interface ToolSightings {
  args: Sightings;
  result: Sightings;
  failsInText: boolean;
}

/** Drafts a policy from vendors' trace files. */
export async function suggestPolicy(files: readonly string[]): Promise<{ draft: Document; bad: BadLines }> {
  const tools = new Map<string, ToolSightings>();
  const models = new Set<string>();
  const bad = new BadLines();
  let spans = 0;

  const note = ({ call, result, traceId }: RawSpan): void => {
    spans++;
    if (!isShowable(call.name)) return;
    if (call.kind === 'model' && models.size < MAX_NAMES) models.add(call.name);
    if (call.kind !== 'tool' || (tools.size >= MAX_NAMES && !tools.has(call.name))) return;
    const tool = tools.get(call.name) ?? {
      args: new Sightings(),
      result: new Sightings(),
      failsInText: false,
    };
    tools.set(call.name, tool);
    tool.args.add(call.args, traceId);
    const value = jsonOrText(result);
    if (typeof value === 'string' && FAILURE_TEXT.test(value)) tool.failsInText = true;
    else tool.result.add(value, traceId);
  };

  for await (const readings of readFiles(files)) {
    for (const reading of readings) {
      for (const found of reading.found) {
        if (found instanceof InputError) bad.add(reading, found);
        else if ('call' in found) note(found);
      }
    }
  }
  if (spans === 0 && bad.count === 0) {
    throw new InputError(
      "The files hold no raw span to learn from. Firebreak's own events have been through a policy already: use a vendor's export or a transcript.",
    );
  }
  const sorted = [...tools].toSorted(([a], [b]) => a.localeCompare(b, 'en'));
  const policy = {
    version: 1,
    models: [...models].toSorted(),
    tools: Object.fromEntries(sorted.map(([name, tool]) => [name, draftTool(name, tool)])),
  };
  return { draft: documentOf(policy), bad };
}

/** A model can invent a tool's name, and a span's name can hold an address or an id. */
function isShowable(name: string): boolean {
  const undated = name.replace(/[-@]20\d\d-?\d\d-?\d\d$|-\d{4}$/, '');
  const hasLongWord = wordsOf(undated).some((word) => word.length > 20 || /\d{4}|(\d[a-z]+){3}/.test(word));
  const isPlain = /^[A-Za-z][\w ./:-]{0,63}$/.test(undated) && !/[A-Z]{6}/.test(name);
  return name !== UNDECLARED && isPlain && !hasLongWord && !looksLikeKey(undated);
}

/** A key has a known prefix, or a long stretch that changes case far more often than words do. */
function looksLikeKey(name: string): boolean {
  const isRandom = (stretch: string): boolean =>
    stretch.length < 2.5 * (stretch.match(/[A-Z]?[a-z]+|[A-Z]|\d+/g)?.length ?? 0);
  return (
    /\b(sk|pk|rk|gh[pous]|xox[a-z]|hf)[-_]/.test(name) || (name.match(/[^\W_]{12,}/g) ?? []).some(isRandom)
  );
}

function draftTool(name: string, { args, result, failsInText }: ToolSightings): object {
  const words = wordsOf(name);
  const isRead = READ_VERB.test(words[0] ?? '') && !words.some((word) => WRITE_VERB.test(word));
  const fields = draftFields(args, true);
  // By default every argument counts, and then a reworded retry would be another act.
  const stable = Object.keys(fields).filter(
    (field) => fields[field] !== 'prose' && args.fields.get(field)?.times === args.times,
  );
  const needsIdentity = !isRead && stable.length > 0 && Object.values(fields).includes('prose');
  return {
    effect: isRead ? 'read' : 'write',
    ...(needsIdentity ? { identity: stable } : {}),
    ...(failsInText ? { failsWhen: FAILURE_TEXT.source } : {}),
    args: fields,
    result: draftFields(result, false),
  };
}

function documentOf(policy: object): Document {
  const document = new Document(policy);
  document.commentBefore = HEADER;
  visit(document, {
    Seq(_key, list) {
      list.flow = true;
    },
    Map(_key, map) {
      const [only, other] = map.items;
      const isType = isScalar(only?.key) && ['int', 'number', 'pseudonym'].includes(String(only.key.value));
      if (isType && !other) map.flow = true;
    },
  });
  return document;
}
