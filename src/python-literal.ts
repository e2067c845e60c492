import { jsonOrText } from './data.ts';

const MAX_LENGTH = 1024 * 1024;
const TOKEN = /'((?:[^'\\]|\\.)*)(?:'|$)|"((?:[^"\\]|\\.)*)(?:"|$)|\b(?:True|False|None|nan)\b/gs;
const WORDS: Record<string, string> = { True: 'true', False: 'false', None: 'null', nan: 'null' };
const ESCAPES: Record<string, string> = { "\\'": "'", '"': '\\"', '\\x': '\\u00' };

/** The data in a dict as Python prints it, or in JSON. Any other text is returned as it is. */
export function pythonOrText(text: string): unknown {
  if (!text.startsWith("{'") || text.length > MAX_LENGTH) return jsonOrText(text);
  const json = text.replaceAll(TOKEN, (token, single?: string, double?: string) => {
    const content = single ?? double;
    if (content === undefined) return WORDS[token] ?? token;
    return `"${content.replaceAll(/\\.|"/gs, (escape) => ESCAPES[escape] ?? escape)}"`;
  });
  const data = jsonOrText(json);
  return data === json ? text : data;
}
