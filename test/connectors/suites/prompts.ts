import { describe, expect, test } from 'vitest';
import { InputError } from '../../../src/errors.ts';
import { connector } from '../project.ts';

const PROMPT = { name: 'support', label: 'production' };
const NUMBERS = Array.from({ length: 11 }, (_, index) => String(index + 1));

/** The entries of a folder or a ConfigMap with these versions, the last one live, beside another prompt. */
export function shelfOf(texts: string[]) {
  const versions = texts.map((text, index) => [`support.v${index + 1}.md`, text]);
  return {
    ...Object.fromEntries(versions),
    'support.production': `${texts.length}`,
    'support-eu.v99': 'Other.',
  };
}

/** What every prompt store must do. `setUp` is given the versions of `support`, and makes the last one live. */
export function promptSuite(name: string, setUp) {
  const open = async () => connector('prompts', await setUp(NUMBERS.map((number) => `Text ${number}.`)));

  describe(`the prompt store ${name}`, () => {
    test('it lists versions oldest first, with 10 after 9', async () => {
      expect(await (await open()).versions(PROMPT)).toEqual(NUMBERS);
    });

    test('the label moves to an older version, and no version is lost', async () => {
      const prompts = await open();
      await prompts.checkAccess?.();
      expect(await prompts.live(PROMPT)).toBe('11');
      await prompts.makeLive(PROMPT, '10');
      await prompts.makeLive(PROMPT, '10');
      expect(await prompts.live(PROMPT)).toBe('10');
      expect(await prompts.versions(PROMPT)).toEqual(NUMBERS);
    });

    test('an unknown version or label is refused, and the label stays', async () => {
      const prompts = await open();
      await expect(prompts.makeLive(PROMPT, '99')).rejects.toThrow(InputError);
      await expect(prompts.live({ ...PROMPT, label: 'staging' })).rejects.toThrow(InputError);
      expect(await prompts.live(PROMPT)).toBe('11');
    });
  });
}
