import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { canonical } from '../../src/digest.ts';
import { SAMPLES } from './folder.ts';

const read = (side, name) => readFileSync(join(SAMPLES, 'jcs', side, name), 'utf8');

test.each(readdirSync(join(SAMPLES, 'jcs/input')))(
  '%s has the canonical form that RFC 8785 gives',
  (name) => {
    expect(canonical(JSON.parse(read('input', name)))).toBe(read('output', name));
  },
);
