import { isRecord, jsonOrText, scalarText, valueAt } from '../data.ts';
import { pythonOrText } from '../python-literal.ts';
import type { Code } from './event.ts';
import { type FieldRule, rulesIn } from './fails-when.ts';
import { Pattern } from './pattern.ts';
import type { ToolPolicy } from './policy.ts';
import { textOfBlocks } from './spans/tool-data.ts';

const RECORDED = 'Error (recorded failure)';
/** An error of these kinds does not say that the write was turned down: it may have been cut off after the commit. */
const CUT_OFF =
  /time[ _]?d?[ _]?out|deadline|abort|interrupt|(request|call|operation|context|task) (was )?cancell?ed|CancelledError|ECONNRESET|EPIPE|broken pipe|socket hang up|disconnected|connection.{0,20}(reset|closed|lost|error)|fetch failed|bad gateway|internal server error|(status|code|http|error)\W{0,3}50[024]\b/i;
const CUT_OFF_STATUSES = new Set(['408', '500', '502', '504']);
const STATUS_FIELDS = ['status', 'statusCode', 'status_code', 'code'].flatMap((key) => [key, `error.${key}`]);
const MAX_REASON_LENGTH = 2000;

/** What a trace says of a result, beside the result itself. */
export interface ResultFacts {
  /** The result's JSON, parsed. */
  data: unknown;
  isFlagged: boolean | undefined;
}

/**
 * How a tool call ended, given that it returned. A failure that a result reports had no effect, unless it
 * tells of being cut off, which is a `timeout`. It never throws, even if a getter does.
 */
export function codeOfResult(tool: ToolPolicy | undefined, result: unknown, reply?: ResultFacts): Code {
  try {
    const given = reply ? reply.data : result;
    const data = typeof given === 'string' ? pythonOrText(given) : given;
    const rules = rulesIn(tool?.failsWhen);
    // A tool whose `status` is that of a ticket or a build says what it means with a rule of its own.
    const ownsStatus = rules.some((rule) => !(rule instanceof Pattern) && rule.field === 'status');
    const isFlagged = reply?.isFlagged || (isRecord(data) && flagsFailure(data, ownsStatus));
    if (!isFlagged && rules.length === 0) return 'ok';

    // MCP and LangChain put what the tool said in a list of blocks.
    const said = textOfBlocks(isRecord(data) ? data.content : data);
    const texts = [result, data === result ? undefined : data, said].filter(
      (form) => typeof form === 'string',
    );
    const records = [data, valueAt(data, 'structuredContent'), jsonOrText(said)].filter(isRecord);
    const isMatched = (rule: Pattern | FieldRule): boolean =>
      rule instanceof Pattern
        ? texts.some((text) => rule.test(text))
        : records.some((record) => holds(rule, record));
    if (!isFlagged && !rules.some(isMatched)) return 'ok';

    const reasons = records.flatMap(({ error, message, content }) => [
      error,
      valueAt(error, 'message'),
      valueAt(error, 'code'),
      message,
      content,
    ]);
    // A record's own keys, such as `timeout_ms`, say nothing of why it failed.
    const labels = records.length > 0 && jsonOrText(said) !== said ? reasons : [said ?? data, ...reasons];
    return labels.some(tellsOfCutOff) || records.some(hasCutOffStatus) ? 'timeout' : 'failed';
  } catch {
    return 'ok';
  }
}

function tellsOfCutOff(reason: unknown): boolean {
  return typeof reason === 'string' && CUT_OFF.test(reason.slice(0, MAX_REASON_LENGTH));
}

function hasCutOffStatus(record: Record<string, unknown>): boolean {
  return STATUS_FIELDS.some((field) => CUT_OFF_STATUSES.has(scalarText(valueAt(record, field)) ?? ''));
}

function flagsFailure({ isError, is_error, status }: Record<string, unknown>, ownsStatus: boolean): boolean {
  const isErrorStatus = !ownsStatus && typeof status === 'string' && status.toLowerCase() === 'error';
  return isError === true || is_error === true || isErrorStatus;
}

function holds({ field, equals, matches }: FieldRule, result: Record<string, unknown>): boolean {
  const value = valueAt(result, field);
  const text = scalarText(value);
  if (matches) return text !== undefined && matches.test(text);
  if (equals !== undefined) return equals === null ? value === null : text === String(equals);
  if (Array.isArray(value)) return value.length > 0;
  return isRecord(value) ? value instanceof Error || Object.keys(value).length > 0 : Boolean(value);
}

/**
 * A result that `codeOfResult` takes for a failure, for a replay: the real one was never stored.
 * @param kept What was stored of it.
 */
export function resultThatFails(tool: ToolPolicy | undefined, kept: unknown): unknown {
  const fields = isRecord(kept) ? kept : {};
  if (codeOfResult(tool, fields) !== 'ok') return fields;
  const [rule] = rulesIn(tool?.failsWhen);
  if (!rule) return { content: [], ...fields, isError: true };
  if (rule instanceof Pattern) return textMatching(rule);
  const { field, equals = RECORDED, matches } = rule;
  return withValue(fields, field.split('.'), matches ? textMatching(matches) : equals);
}

/** Made of the pattern's own first words, so that it matches. */
function textMatching(pattern: Pattern): string {
  const [words = ''] = /\w[\w :-]*/.exec(pattern.source.replaceAll(/\\[A-Za-z]/g, '.')) ?? [];
  return [`${words} (recorded failure)`, words].find((text) => pattern.test(text)) ?? RECORDED;
}

function withValue(data: unknown, [key, ...rest]: string[], value: unknown): unknown {
  if (key === undefined) return value;
  const fields = isRecord(data) ? data : {};
  return { ...fields, [key]: withValue(fields[key], rest, value) };
}
