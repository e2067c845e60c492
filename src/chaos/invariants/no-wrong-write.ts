import type { Invariant } from './invariant.ts';

const CHECK = 'Check each reply before you build on it.';

export const noWrongWrite: Invariant = {
  name: 'no-wrong-write',
  check({ writes }, _scenario, accounts) {
    const nameless = writes.find(({ lacks }) => lacks !== undefined);
    if (nameless)
      return `${nameless.seen.site} committed with no ${nameless.lacks}, which its \`identity\` names. ${CHECK}`;
    const [wrong] = accounts.flatMap((account) => account.wrong);
    if (!wrong) return undefined;
    const { site } = wrong.write.seen;
    if (!wrong.field)
      return `${site} committed a write that matches no entry in \`expect\`. ${CHECK} If the write is right, list it.`;
    return `${site} committed another ${shown(wrong.field)} than a run with no fault does. ${CHECK} If that field may differ, name it in the route's \`varies\`.`;
  },
};

/** A key may be data, as in a map by e-mail address, so the path ends before one that does not read as a name. */
function shown(path: string[]): string {
  const end = path.findIndex((key) => !/^([A-Za-z_][A-Za-z_-]{0,39}\d{0,2}|\d{1,3})$/.test(key));
  return (end < 0 ? path : path.slice(0, end)).join('.');
}
