import { describe, expect, test } from 'vitest';
import { CONNECTORS } from '../../../src/builtins/connectors/index.ts';
import { folderWith } from '../../support/folder.ts';

export function runSuite(name: string, suite) {
  describe(`conformance of ${name}`, () => {
    test.each(suite.map((one) => [one.name, one.run]))('%s', (_name, run) =>
      expect(run()).resolves.toBeUndefined(),
    );
  });
}

/** Makes a `setUp` that gives a shipped connector's `config` into one that the exported suites take. */
export function shipped(setUp) {
  return async (...args) => {
    const {
      config: { type, ...settings },
      ...rest
    } = await setUp(...args);
    return { connector: CONNECTORS.find((one) => one.type === type), settings, root: folderWith(), ...rest };
  };
}
