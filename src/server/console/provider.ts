// Signing in through OpenID Connect: the authorization code flow with PKCE, as openid-client does it.
import type { Configuration } from 'openid-client';
import { z } from 'zod';
import type { Project } from '../../config/project.ts';
import { readSecret } from '../../config/secrets.ts';
import type { SignIn } from '../../config/sign-in.ts';
import { DeniedError, errorCode, isExplained, NoAnswerError, NotFoundError } from '../../errors.ts';
import { Name } from '../../names.ts';
import { type Caller, LOCAL_ADMIN } from '../../roles.ts';
import { RETURN_PAGE } from './return-page.ts';

const TIMEOUT_S = 10;
/** Whoever is in groups for several roles gets the first. */
const STRONGEST_FIRST = ['admin', 'responder', 'reviewer', 'viewer'] as const;
const OAUTH_ERROR = /^[a-z_]{1,40}$/;

const GroupsClaim = z.union([z.array(z.string()), z.string().transform((group) => [group])]).catch([]);

/**
 * Where to send a person, and the secrets that their browser must bring back.
 * @param origin The console's, as that browser sees it.
 */
export async function beginSignIn(
  project: Project,
  origin: string,
): Promise<{ url: string; secrets: string }> {
  const oidc = await import('openid-client');
  const [verifier, state, nonce] = [oidc.randomPKCECodeVerifier(), oidc.randomState(), oidc.randomNonce()];
  const url = oidc.buildAuthorizationUrl(await discover(project), {
    redirect_uri: origin + RETURN_PAGE,
    scope: [...new Set(['openid', ...settingsOf(project).scopes])].join(' '),
    code_challenge: await oidc.calculatePKCECodeChallenge(verifier),
    code_challenge_method: 'S256',
    state,
    nonce,
  });
  return { url: url.href, secrets: [verifier, state, nonce].join('.') };
}

/** Who the provider says has signed in. `query` is that of the address to which it sent them back. */
export async function finishSignIn(
  project: Project,
  origin: string,
  query: string,
  secrets = '',
): Promise<Caller> {
  const [pkceCodeVerifier, expectedState, expectedNonce] = secrets.split('.');
  const returned = new URL(origin + RETURN_PAGE);
  returned.search = query;
  if (!expectedNonce || returned.searchParams.get('state') !== expectedState)
    throw new DeniedError('That sign-in was not begun in this browser, or took too long. Begin again.');

  const oidc = await import('openid-client');
  const settings = settingsOf(project);
  const provider = await discover(project);
  try {
    const checks = { pkceCodeVerifier, expectedState, expectedNonce };
    const tokens = await oidc.authorizationCodeGrant(provider, returned, checks);
    const claims = tokens.claims();
    // The standard has a provider keep these out of the ID token, and most put them in.
    const lacksSome = !claims?.[settings.nameClaim] || !claims[settings.groupsClaim];
    const more =
      claims && lacksSome && provider.serverMetadata().userinfo_endpoint
        ? await oidc.fetchUserInfo(provider, tokens.access_token, claims.sub)
        : {};
    return personOf(project, { ...more, ...claims });
  } catch (error) {
    if (isExplained(error)) throw error;
    const isRefusal =
      error instanceof oidc.AuthorizationResponseError || error instanceof oidc.ResponseBodyError;
    if (isRefusal && OAUTH_ERROR.test(error.error))
      throw new DeniedError(`The sign-in provider refused (${error.error}).`);
    throw new DeniedError(
      `The sign-in provider's answer could not be used (${errorCode(error) ?? 'unknown'}).`,
    );
  }
}

function settingsOf({ config }: Project): SignIn {
  if (config.signIn) return config.signIn;
  throw new NotFoundError('firebreak.yaml has no `signIn`, so only tokens and links sign people in.');
}

/** Read for each sign-in, so that a provider which was down, or has new keys, needs no restart. */
async function discover(project: Project): Promise<Configuration> {
  const oidc = await import('openid-client');
  const { issuer, clientId, clientSecret } = settingsOf(project);
  const secret = clientSecret && readSecret(clientSecret, project.root);
  const authentication = secret ? oidc.ClientSecretBasic(secret) : oidc.None();
  const execute = issuer.startsWith('http:') ? [oidc.allowInsecureRequests] : [];
  return oidc
    .discovery(new URL(issuer), clientId, undefined, authentication, { execute, timeout: TIMEOUT_S })
    .catch((error: unknown) => {
      throw new NoAnswerError(
        `${new URL(issuer).host} did not answer as a sign-in provider (${errorCode(error) ?? 'no answer'}). A token still signs you in.`,
      );
    });
}

function personOf(project: Project, claims: Record<string, unknown>): Caller {
  const { nameClaim, groupsClaim, roles } = settingsOf(project);
  const name = Name.safeParse(claims[nameClaim]).data;
  if (name === undefined || name === LOCAL_ADMIN.name)
    throw new DeniedError(
      `The provider's claim "${nameClaim}" is missing, or cannot be a name here: up to 64 letters, digits, dots, dashes, underscores or @. An administrator can choose another with \`signIn.nameClaim\`.`,
    );
  if (nameClaim === 'email' && String(claims.email_verified) === 'false')
    throw new DeniedError(`The provider has not verified that ${name} is your address.`);

  const groups = GroupsClaim.parse(claims[groupsClaim]);
  const role = STRONGEST_FIRST.find((one) => roles[one]?.some((group) => groups.includes(group)));
  if (!role)
    throw new DeniedError(
      groups.length > 0
        ? `${name} is in no group that has a role here. Ask an administrator to look at \`signIn.roles\`.`
        : `The provider names no group of ${name} in its claim "${groupsClaim}". Ask an administrator to look at \`signIn\`.`,
    );
  const ofTeams = Object.values(project.config.teams).flatMap((team) => team.groups);
  return { name, role, groups: groups.filter((group) => ofTeams.includes(group)) };
}
