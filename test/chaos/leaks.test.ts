import { randomBytes } from 'node:crypto';
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { SecretWatch } from '../../src/chaos/secrets.ts';
import { requestOf } from '../../stubs/request.ts';

const base64 = (data) => Buffer.from(data).toString('base64');
const each = (escape) => (text) => text.replaceAll(/./g, (one) => escape(one.codePointAt(0)));
const wrapped = (text, end) => text.replaceAll(/.{19}/g, `$&${end}`);
/** A frame with one block that repeats nothing, as Node 20 cannot compress to this format. */
const zstd = (text) =>
  Buffer.concat([
    Uint8Array.of(
      0x28,
      0xb5,
      0x2f,
      0xfd,
      0x20,
      text.length,
      ...Buffer.from(Uint32Array.of(text.length * 8 + 1).buffer).subarray(0, 3),
    ),
    Buffer.from(text),
  ]);

const ESCAPES = {
  'percent signs': each((code) => `%${code.toString(16)}`),
  'percent signs, twice': (text) => encodeURIComponent(each((code) => `%${code.toString(16)}`)(text)),
  JSON: each((code) => `\\u00${code.toString(16)}`),
  Python: each((code) => `\\x${code.toString(16)}`),
  HTML: each((code) => (code % 2 ? `&#${code};` : `&#x${code.toString(16)};`)),
  'quoted-printable lines': (text) => wrapped(text, '=\r\n'),
  'upper case': (text) => text.toUpperCase(),
  hex: (text) => `a${Buffer.from(text).toString('hex')}`,
  'base64 lines in JSON': (text) => JSON.stringify({ raw: wrapped(base64(text), '\r\n') }),
  'base64 in a form': (text) => `data=${encodeURIComponent(base64(`>>>???${text}`))}`,
  'base64url in base64': (text) => base64(`x.${Buffer.from(text).toString('base64url')}`),
  'gzip in base64': (text) => `{"log":"${base64(gzipSync(text))}"}`,
  'a zip file in base64': (text) => base64(zipSync({ 'a.txt': Buffer.from(text.repeat(3)) })),
};

function leaksOf(see) {
  const watch = new SecretWatch({ KEY: ['payments'] });
  see(watch, `The call with key ${watch.markers.KEY} failed.`);
  return watch.leaks.map(({ place }) => place);
}

test.each(Object.entries(ESCAPES))(
  'a key is seen through %s, in a request and in split output',
  (_name, escape) => {
    const sent = leaksOf((watch, text) =>
      watch.sawRequest('chat', requestOf('POST', '/', {}, Buffer.from(escape(text)))),
    );
    const printed = leaksOf((watch, text) =>
      escape(text)
        .match(/[^]{1,50}/g)
        .forEach((part) => watch.sawOutput(part)),
    );
    expect([sent, printed]).toEqual([['the service chat'], ["the agent's output"]]);
  },
);

test.each([
  [{ 'content-encoding': 'gzip' }, gzipSync],
  [{ 'content-encoding': 'deflate' }, deflateSync],
  [{ 'content-encoding': 'deflate' }, deflateRawSync],
  [{ 'content-encoding': 'zstd' }, zstd],
  [{ 'content-encoding': 'gzip, br' }, (text) => brotliCompressSync(gzipSync(text))],
  [{ 'content-type': 'text/plain; charset=utf-16le' }, (text) => Buffer.from(text, 'utf16le')],
  [
    { 'content-type': 'multipart/form-data' },
    (text) => Buffer.concat([Buffer.from('--b\r\n\r\n'), gzipSync(text), Buffer.from('\r\n--b--')]),
  ],
])('a key is seen in a body with %j', (headers, encode) => {
  const leaks = leaksOf((watch, text) => {
    const request = requestOf('POST', '/', headers, encode(text));
    expect(request.isUnreadable).toBeUndefined();
    watch.sawRequest('chat', request);
  });
  expect(leaks).toEqual(['the service chat']);
});

test("noise is no leak, and nor is a key's own service", () => {
  const leaks = leaksOf((watch, text) => {
    watch.sawRequest('chat', requestOf('POST', '/', {}, Buffer.from(base64(randomBytes(100_000)))));
    watch.sawRequest('payments', requestOf('POST', '/', {}, Buffer.from(text)));
  });
  expect(leaks).toEqual([]);
});
