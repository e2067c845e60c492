import crypto from 'node:crypto';
import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import type { Patches } from './patches.ts';

const SEED = 0x5eed;
/** Anything this long may be a key that the agent stores, and a key must never be predictable. */
const KEY_BYTES = 32;

/** Makes `Math.random` and ids the same in every run, so a schedule needs no seed. The result starts them again. */
export function seedRandomness(patches: Patches): (variation: number) => void {
  // A generator's first values stay close to its seed, until it has jumped.
  const start = xoroshiro128plus(SEED);
  start.jump();
  let generator = start.clone();

  function fill<View extends ArrayBufferView>(view: View): View {
    const bytes = new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
    for (let at = 0; at < bytes.length; at++) bytes[at] = generator.next() >>> 24;
    return view;
  }
  const uuid = (): string =>
    fill(Buffer.alloc(15))
      .toString('hex')
      .replace(/^(.{8})(.{4})(.{3})(.{3})/, '$1-$2-4$3-8$4-');

  patches.set(Math, 'random', () => uniformFloat64(generator));
  patches.set(crypto, 'randomUUID', uuid);
  patches.set(crypto.webcrypto, 'randomUUID', uuid);
  patches.wrap(crypto.webcrypto, 'getRandomValues', ([view], original) =>
    ArrayBuffer.isView(view) && view.byteLength < KEY_BYTES ? fill(view) : original(),
  );
  patches.wrap(crypto, 'randomBytes', ([size, callback], original) =>
    typeof size === 'number' && size < KEY_BYTES && !callback ? fill(Buffer.alloc(size)) : original(),
  );
  return (variation) => {
    generator = start.clone();
    for (let jumps = 0; jumps < variation; jumps++) generator.jump();
  };
}
