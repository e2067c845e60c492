import { isRecord, scalarText } from '../../data.ts';
import { InputError } from '../../errors.ts';

/** How the streams of OpenAI, Anthropic, Bedrock and the Vercel AI SDK begin. */
const STREAM_TYPES = /^(chat\.completion\.chunk|response\.created|message_start|start|start-step)$/;
const SPAN_KEYS = ['spanId', 'spanContext', 'span', 'spans'];

/** Why no format reads a record. */
export function unknownFormat(record: unknown): InputError {
  return new InputError(`not a trace of a known format${likenessOf(record)}`);
}

function likenessOf(record: unknown): string {
  if (!isRecord(record)) return '';
  if ('messageStart' in record || STREAM_TYPES.test(scalarText(record.object ?? record.type) ?? ''))
    return '. It looks like a piece of a streamed answer: save the whole answer';
  const hasSpans = [record, record.data].some(
    (part) => isRecord(part) && SPAN_KEYS.some((key) => key in part),
  );
  return hasSpans ? ". It looks like spans in a program's own form: export them as OTLP" : '';
}
