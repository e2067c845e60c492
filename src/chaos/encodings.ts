// The ways in which text is hidden from a plain search. Bytes are held as Latin-1 text, a character for each.
import { constants, gunzipSync, inflateRawSync, inflateSync } from 'node:zlib';
import { MAX_BODY_BYTES } from '../../stubs/request.ts';

/** Enough for a compressed file, in a mail's base64, in base64 again, in JSON. */
const MAX_LAYERS = 4;
/** Bounds the work on a text that is made to unpack without end. */
const MAX_CHARS = 8 * MAX_BODY_BYTES;

/** One character as a URL, quoted-printable, JSON, JavaScript, Python, HTML or XML escapes it. */
const ESCAPED = /(?:%|\\x|\\u00|&#x0{0,6})([\da-f]{2});?|=([\dA-F]{2})|&#0{0,6}(\d{2,3});/gi;
/** What wraps a line in the middle of a word: a break, a soft break, or either as JSON writes it. Also UTF-16's zeros. */
const FILLER = /=?(?:\r?\n|(?:\\r)?\\n)|\\(?=\/)|\0/g;
const BASE64 = /[\w+/-]{40,}/g;
const HEX = /(?:[\da-f]{2}[ :]?){30,}/gi;
/** The start of a gzip file, of a zlib stream, or of a deflated file in a zip archive. */
const COMPRESSED =
  // oxlint-disable-next-line no-control-regex
  /\x1F\x8B\x08(?:\0[^]{6}|\x08[^]{6}[^\0]{0,255}\0)?|\x78[\x01\x5E\x9C\xDA]|PK\x03\x04[^]{4}\x08\0[^]{20}/g;

const DECODERS: ((text: string) => Iterable<string>)[] = [
  unescaped,
  unwrapped,
  fromBase64,
  fromHex,
  unpacked,
];

/** A text, and then all that it reads as once its escapes and encodings are undone, layer by layer. */
export function* readingsOf(text: string): Generator<string> {
  const seen = new Set([text]);
  let layer = [text];
  let chars = 0;
  yield text;
  for (let depth = 0; depth < MAX_LAYERS; depth++) {
    const next: string[] = [];
    for (const reading of decoded(layer)) {
      if (seen.size === seen.add(reading).size) continue;
      yield reading;
      if ((chars += reading.length) > MAX_CHARS) return;
      next.push(reading);
    }
    layer = next;
  }
}

function* decoded(texts: string[]): Generator<string> {
  for (const text of texts) for (const decode of DECODERS) yield* decode(text);
}

function unescaped(text: string): string[] {
  return [
    text.replaceAll(ESCAPED, (_all, hex?: string, printable?: string, decimal?: string) =>
      String.fromCodePoint(decimal ? Number(decimal) : Number.parseInt(hex ?? printable ?? '', 16)),
    ),
  ];
}

function unwrapped(text: string): string[] {
  return [text.replaceAll(FILLER, '')];
}

/** Other letters may run into the start of the encoded text, so each of its four alignments is read. */
function fromBase64(text: string): string[] {
  const runs = text.replaceAll(FILLER, '').match(BASE64) ?? [];
  return [0, 1, 2, 3].map((skip) =>
    runs.map((run) => Buffer.from(run.slice(skip), 'base64').toString('latin1')).join(' '),
  );
}

function fromHex(text: string): string[] {
  const runs = (text.match(HEX) ?? []).map((run) => run.replaceAll(/[ :]/g, ''));
  return [0, 1].map((skip) =>
    runs.map((run) => Buffer.from(run.slice(skip), 'hex').toString('latin1')).join(' '),
  );
}

function* unpacked(text: string): Generator<string> {
  let bytes: Buffer | undefined;
  for (const { 0: head, index } of text.matchAll(COMPRESSED)) {
    bytes ??= Buffer.from(text, 'latin1');
    try {
      yield unpack(bytes.subarray(index), head).toString('latin1');
    } catch {
      // Those bytes only looked like a header.
    }
  }
}

function unpack(bytes: Buffer, head: string): Buffer {
  const options = { maxOutputLength: MAX_BODY_BYTES, finishFlush: constants.Z_SYNC_FLUSH };
  if (head.startsWith('x')) return inflateSync(bytes, options);
  // `gunzip` refuses what follows a file, as in a form, so the usual headers are skipped instead.
  if (!head.startsWith('PK'))
    return head.length > 3
      ? inflateRawSync(bytes.subarray(head.length), options)
      : gunzipSync(bytes, options);
  // A zip entry's data follows its name and its extra field.
  return inflateRawSync(
    bytes.subarray(head.length + bytes.readUInt16LE(26) + bytes.readUInt16LE(28)),
    options,
  );
}
