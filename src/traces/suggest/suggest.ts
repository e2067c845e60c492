import type { Document } from 'yaml';
import { InputError } from '../../errors.ts';
import { jsonOrText } from '../../data.ts';
import { isSentWrite } from '../../policy/acts.ts';
import type { TraceEvent } from '../../policy/event.ts';
import { PSEUDONYM } from '../../policy/keyring.ts';
import { UNDECLARED } from '../../policy/lookup.ts';
import type { RawSpan } from '../../policy/spans/raw-span.ts';
import { BadLines, readFiles } from '../read-files.ts';
import { documentOf } from './document.ts';
import { draftFields, wordsOf } from './draft-types.ts';
import { Sightings } from './sightings.ts';
import { Traffic } from './traffic.ts';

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
 - A \`limit\` is at least three times the busiest stretch in the files. It refuses nothing until you remove \`observe\`.
 - Add what is missing. A key that could be data, such as a user name in a map, was left out.`;

const LIMITS_HEADER = ` Limits to add to these tools in firebreak.yaml. Each is at least three times the busiest stretch in the files.
 It refuses nothing until you remove \`observe\`. Until then, \`firebreak claims\` lists what it would have refused.`;

interface ToolSightings {
  args: Sightings;
  result: Sightings;
  failsInText: boolean;
  traffic: Traffic;
}

/** Drafts a policy from vendors' trace files. */
export async function suggestPolicy(files: readonly string[]): Promise<{ draft: Document; bad: BadLines }> {
  const tools = new Map<string, ToolSightings>();
  const models = new Set<string>();
  const bad = new BadLines();
  let spans = 0;

  const note = ({ call, result, traceId, spanId, start, untimed }: RawSpan): void => {
    spans++;
    if (!isShowable(call.name)) return;
    if (call.kind === 'model' && models.size < MAX_NAMES) models.add(call.name);
    if (call.kind !== 'tool' || (tools.size >= MAX_NAMES && !tools.has(call.name))) return;
    const tool = tools.get(call.name) ?? {
      args: new Sightings(),
      result: new Sightings(),
      failsInText: false,
      traffic: new Traffic(),
    };
    tools.set(call.name, tool);
    tool.args.add(call.args, traceId);
    if (!untimed) tool.traffic.add(traceId + spanId, call.agent, start / 1000, call.args);
    const value = jsonOrText(result);
    if (typeof value === 'string' && FAILURE_TEXT.test(value)) tool.failsInText = true;
    else tool.result.add(value, traceId);
  };

  /** Firebreak's own events have been through a policy, so all that they can add to it is limits. */
  const captured = new Map<string, Traffic>();
  const noteEvent = (event: TraceEvent): void => {
    const { name, trace_id, span_id, agent, started_at, args, duration_ms } = event;
    if (!isSentWrite(event) || duration_ms === undefined || PSEUDONYM.test(name) || !isShowable(name)) return;
    const traffic = captured.get(name) ?? new Traffic();
    captured.set(name, traffic);
    traffic.add(trace_id + span_id, agent, started_at, args);
  };

  for await (const records of readFiles(files)) {
    for (const record of records) {
      for (const found of record.found) {
        if (found instanceof InputError) bad.add(record, found);
        else if ('call' in found) note(found);
        else if ('span_id' in found) noteEvent(found);
      }
    }
  }
  const limits = [...captured].filter(([, traffic]) => traffic.isEnough);
  if (spans === 0 && limits.length > 0) {
    const drafts = limits.map(([name, traffic]) => [name, traffic.draft()]);
    return { draft: documentOf({ tools: Object.fromEntries(drafts) }, LIMITS_HEADER), bad };
  }
  if (spans === 0 && bad.count === 0) {
    throw new InputError(
      "The files hold no raw span to learn from. Firebreak's own events have been through a policy already, and these hold too few writes to draft a limit from: use a vendor's export or a transcript.",
    );
  }
  const sorted = [...tools].toSorted(([a], [b]) => a.localeCompare(b, 'en'));
  const policy = {
    version: 1,
    models: [...models].toSorted(),
    tools: Object.fromEntries(sorted.map(([name, tool]) => [name, draftTool(name, tool)])),
  };
  return { draft: documentOf(policy, HEADER), bad };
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

function draftTool(name: string, { args, result, failsInText, traffic }: ToolSightings): object {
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
    ...(!isRead && traffic.isEnough && traffic.draft(fields)),
  };
}
