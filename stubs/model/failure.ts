// OpenAI's formats cannot mark a result as an error, so frameworks send a bare message. The engine knows whether the
// tool's calls went wrong, and the words only settle what the tool then told the model.
import { isRecord, mapText, scalarText } from '../../src/data.ts';
import type { Evidence } from '../witness.ts';

/** How frameworks begin the message of a tool that threw. */
const THROWN =
  /^\W*(\w*(error|exception)(:|\s*$|\(| (executing|invoking|calling|running|while)\b)|an error occurred)/i;
const FAILURE =
  /\b(\w*errors?|\w*exception|fail(ed|ure)?|timed out|timeout|aborted|terminated|unexpected|unterminated|in JSON|unavailable|unauthori[sz]ed|expired|refused|rejected|denied|closed|hang up|too many|rate.?limit\w*|could ?n[o']t|can ?not|unable|(HTTP|status|code)\W{0,3}[45]\d\d)\b/gi;
const SUCCESS = /\b(ok|done|success\w*|sent|paid|already|\w{3,}ed)\b/i;

/** Where no engine is watching, the words are all that there is. */
const UNKNOWN: Evidence = { trouble: 'possible', replies: [] };

export function readsAsFailure(value: unknown, args: object, { trouble, replies } = UNKNOWN): boolean {
  // A good result may quote what it was asked or told: "Created issue 7: Nightly build failed".
  const isOwn = (word: string): boolean =>
    trouble === 'certain' || !replies.some((reply) => reply.toLowerCase().includes(word.toLowerCase()));
  if (isRecord(value)) {
    if ((value.error ?? value.isError) && isOwn('"error"')) return true;
    if (trouble === 'none') return false;
    if (value.errors && isOwn('"errors"')) return !Array.isArray(value.errors) || value.errors.length > 0;
    if ((value.ok ?? value.success) === false || Number(value.status ?? value.statusCode) >= 400) return true;
    return [value.status, value.message].some(
      (text) => typeof text === 'string' && wordsOf(text).some(isOwn),
    );
  }
  if (typeof value !== 'string') return trouble === 'certain' && /^[45]\d\d$/.test(scalarText(value) ?? '');
  const text = unquoted(value, args);
  if (trouble === 'none') return THROWN.test(text) && isOwn(text.trim().slice(0, 20));
  if (wordsOf(text).some(isOwn)) return true;
  // The tool's last call failed. Unless it hides that, as by saying "Refunded.", the model knows.
  return trouble === 'certain' && text.trim() !== '' && !SUCCESS.test(text);
}

function wordsOf(text: string): string[] {
  return text.match(FAILURE) ?? [];
}

function unquoted(result: string, args: object): string {
  let rest = result;
  mapText(args, (text) => (rest = wordsOf(text).length > 0 ? rest.replaceAll(text, '') : rest));
  return rest;
}
