import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { CHECKOUT } from '../support/folder.ts';

/** Files that other programs wrote. They are not part of this repository. */
export const SAMPLES = resolve(CHECKOUT, process.env.FIREBREAK_SAMPLES ?? '../shared/samples');

if (!existsSync(SAMPLES)) throw new Error('The samples folder is missing. Name it in FIREBREAK_SAMPLES.');

export const EXPECTED = JSON.parse(readFileSync(join(SAMPLES, 'expected.json'), 'utf8'));
