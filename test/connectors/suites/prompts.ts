import * as conformance from '../../../src/plugin/conformance/index.ts';
import { runSuite, shipped } from './shipped.ts';

/** The entries of a folder or a ConfigMap with these versions, the last one live, beside another prompt. */
export function shelfOf(texts: string[]) {
  const versions = texts.map((text, index) => [`support.v${index + 1}.md`, text]);
  return {
    ...Object.fromEntries(versions),
    'support.production': `${texts.length}`,
    'support-eu.v99': 'Other.',
  };
}

export function promptSuite(name: string, setUp) {
  runSuite(
    `the prompt store ${name}`,
    conformance.promptSuite(shipped(async (texts) => ({ config: await setUp(texts) }))),
  );
}
