import type { Readable } from 'node:stream';

const NEWLINE = 10;

/**
 * Each line of a stream, with its newline. It reads no faster than the lines are taken. A line past the limit comes
 * in pieces, none of which is `isWhole`.
 */
export async function* linesOf(
  stream: Readable,
  limit: number,
): AsyncGenerator<{ bytes: Buffer; isWhole: boolean; isLast: boolean }> {
  let parts: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    for (let rest: Buffer = chunk; rest.length > 0;) {
      const length = rest.indexOf(NEWLINE) + 1 || rest.length;
      const isLast = rest[length - 1] === NEWLINE;
      parts.push(rest.subarray(0, length));
      rest = rest.subarray(length);
      size += length;
      if (isLast || size > limit) {
        yield { bytes: Buffer.concat(parts), isWhole: size <= limit, isLast };
        parts = [];
      }
      if (isLast) size = 0;
    }
  }
  if (parts.length > 0)
    yield { bytes: Buffer.concat([...parts, Buffer.of(NEWLINE)]), isWhole: true, isLast: true };
}
