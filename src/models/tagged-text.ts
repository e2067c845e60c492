// Calls and results that are written into a message's text, as open models and their training sets do.
import { isRecord, jsonOrText } from '../data.ts';
import { call, type TranscriptEntry, NO_ENTRIES, result, returned, unplaced } from './entries.ts';
import { callOf } from './openai-chat.ts';
import { pythonOrText } from '../python-literal.ts';

/** Hermes and Qwen, Glaive, and Mistral. Prose about a tag has no data after it. */
const CALL_TAG = /(?:<tool_call>|<functioncall>|\[TOOL_CALLS\])(?:\s|\\n)*(?=[[{])/;
const CALL_END = /<\/tool_call>|<\/functioncall>|<\|endoftext\|>|<\/s>/;
const REACT = /^Action: *(.+)\r?\nAction Input:/m;
const OTHER_CALL = /<function=|<invoke name=|<\|python_tag\|>|tool▁call▁begin|<tool_call>\s*[\w.-]+\s*[(<{]/;
const ANY_CALL = new RegExp([CALL_TAG, REACT, OTHER_CALL].map(({ source }) => source).join('|'), 'm');
/** Glaive writes the arguments as JSON between single quotes. */
const QUOTED_ARGUMENTS = /^(\{"name": *"[^"]*", *"arguments": *)'(.*)'\s*\}$/s;

/** The calls in what a model wrote. */
export function callsInText(text: string): readonly TranscriptEntry[] {
  if (!ANY_CALL.test(text)) return NO_ENTRIES;
  const said = afterThought(text);
  const tagged = said
    .split(CALL_TAG)
    .slice(1)
    .flatMap((rest) => callsInJson(rest.split(CALL_END, 1)[0]));
  if (tagged.length > 0) return tagged;
  if (OTHER_CALL.test(said)) return [unplaced('a call is written in an unknown markup')];
  const [, ...steps] = said.split(REACT);
  return steps.flatMap((name, at) =>
    at % 2 === 0 ? [call(undefined, name.trim(), dataOf(steps[at + 1]?.split(/^Observation:/m, 1)[0]))] : [],
  );
}

/** One call or a list of them, each `{ name, arguments }`. */
export function callsInJson(written: unknown): TranscriptEntry[] {
  const data = dataOf(typeof written === 'string' ? afterThought(written) : written);
  if (typeof data !== 'string') return (Array.isArray(data) ? data : [data]).map(callOf);
  return CALL_TAG.test(data) ? [...callsInText(data)] : [unplaced('a call is not valid JSON')];
}

/** The results between `<tool_response>` tags, in a text that starts with one. */
export function resultsInText(text: string): readonly TranscriptEntry[] {
  if (!/^\s*<tool_response>/.test(text)) return NO_ENTRIES;
  return text
    .split('<tool_response>')
    .slice(1)
    .map((rest) => {
      const data = dataOf(rest.split('</tool_response>', 1)[0]);
      // Hermes names the tool beside its result. Its calls have no ids, even where its results do.
      return isRecord(data) && typeof data.name === 'string' && 'content' in data
        ? result(data.tool_call_id, returned(data.content), data.name)
        : result(undefined, returned(data));
    });
}

/** A model that only thinks of a call has not made it. */
function afterThought(text: string): string {
  const end = /^\s*<think>/.test(text) ? text.indexOf('</think>') : -1;
  return end < 0 ? text : text.slice(end + '</think>'.length);
}

function dataOf(written: unknown): unknown {
  if (typeof written !== 'string') return written;
  // Some Hermes sets hold the two characters `\n` where a line end was meant.
  const text = written.trim().replace(/\\n$/, '');
  const quoted = QUOTED_ARGUMENTS.exec(text);
  return quoted ? jsonOrText(`${quoted[1]}${JSON.stringify(quoted[2])}}`) : pythonOrText(text);
}
