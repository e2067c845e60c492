import type { Caller } from '../../roles.ts';
import { audit } from '../../store/audit.ts';
import { write, type Writing } from '../../store/database.ts';
import { createSession, LIFETIME_MS } from '../../store/sessions.ts';
import { createToken, type TokenHolder } from '../../store/tokens.ts';
import type { Services } from '../context.ts';

/**
 * A one-time link that signs a person in to the console at `url`, with a token made for the purpose.
 * @param page Where it leads, such as `/game-day`.
 */
export function signInLink(
  { store }: Pick<Services, 'store'>,
  url: string,
  person: Caller,
  page = '/',
): Promise<string> {
  return write(store, async (tx) => {
    const { id } = await createToken(tx, person, LIFETIME_MS.cookie);
    await audit(tx, { actor: person.name, action: 'tokens.create', object: id });
    return linkFor(tx, { ...person, tokenId: id }, new URL(page, url));
  });
}

/** The secret is in the fragment, so no proxy logs it and no chat's link preview spends it. */
export async function linkFor(tx: Writing, holder: TokenHolder, page: URL): Promise<string> {
  return new URL(`#sign-in=${await createSession(tx, 'link', holder)}`, page).href;
}
