import { Duration } from '../../config/fields.ts';
import { parseOrThrow } from '../../config/problems.ts';
import { Name } from '../../names.ts';
import { Role } from '../../roles.ts';
import { Lifetime } from '../../store/tokens.ts';
import { timestamp } from '../../wording.ts';
import { withApi } from '../api.ts';
import { columns, type JsonFlag, print, tell } from '../output.ts';

export async function create(
  name: string,
  flags: JsonFlag & { role: string; expires: string },
): Promise<void> {
  const request = {
    name: parseOrThrow(Name, name, 'the name'),
    role: parseOrThrow(Role, flags.role, '--role'),
    lifetimeMs: parseOrThrow(Duration.pipe(Lifetime), flags.expires, '--expires'),
  };
  const created = await withApi((api) => api('POST tokens', { body: request }));
  tell(`Made ${created.id}. Only its hash is stored, so keep the token now.`);
  print(flags, created, () => created.token);
}

export async function list(flags: JsonFlag): Promise<void> {
  const answer = await withApi((api) => api('GET tokens'));
  const end = ({ expiresAt, revokedAt }: (typeof answer.tokens)[number]): string =>
    revokedAt === null ? (expiresAt === null ? 'never' : timestamp(expiresAt)) : 'revoked';
  print(flags, answer, () =>
    columns([
      ['ID', 'NAME', 'ROLE', 'EXPIRES'],
      ...answer.tokens.map((token) => [token.id, token.name, token.role, end(token)]),
    ]),
  );
}

export async function revoke(id: string, flags: JsonFlag): Promise<void> {
  print(flags, await withApi((api) => api('DELETE tokens/:id', { params: { id } })), () => `Revoked ${id}.`);
}
