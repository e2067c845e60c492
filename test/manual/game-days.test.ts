import { expect, test } from 'vitest';
import { firebreak } from '../support/cli.ts';
import { folderWith } from '../support/folder.ts';
import { blocksOf } from './blocks.ts';

test('the drill that the game-day guide builds passes', async () => {
  const blocks = ['yaml', 'js'].flatMap((language) => blocksOf('docs/game-days.md', language));
  const files = blocks.flatMap((block) => {
    const [, name] = /^(?:#|\/\/) (\S+\.\w+)\n/.exec(block) ?? [];
    return name ? [[name, block]] : [];
  });
  const { code, stdout } = await firebreak(folderWith(Object.fromEntries(files)), ['drill', 'mail']);
  expect(code, stdout).toBe(0);
});
