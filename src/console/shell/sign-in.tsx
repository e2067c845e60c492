import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Body } from '../../server/api-client.ts';
import { RETURN_PAGE } from '../../server/console/return-page.ts';
import { api } from '../api/client.ts';
import { useRead } from '../api/hooks.ts';
import mark from '../mark.svg';
import { Field, onValues } from '../parts/form.tsx';
import { Problem } from '../parts/problem.tsx';

/** A sign-in link's secret or the provider's answer, which is taken out of the address bar and the history. */
export function takeProof(): Body<'POST session'> | undefined {
  const { pathname, search, hash } = location;
  if (pathname === RETURN_PAGE) {
    history.replaceState(null, '', sessionStorage.getItem(RETURN_PAGE) ?? '/');
    return { returned: search };
  }
  const link = new URLSearchParams(hash.slice(1)).get('sign-in');
  if (link === null) return undefined;
  history.replaceState(null, '', origin + pathname + search);
  return { link };
}

/** The page for whoever is not signed in. The address stays, so a notice's link still ends at its step. */
export function SignedOut({ children }: { children: ReactNode }): ReactNode {
  return (
    <main className="signed-out stack">
      <title>Sign in · Firebreak</title>
      <h1 className="brand">
        <img src={mark} alt="" />
        Firebreak
      </h1>
      {children}
    </main>
  );
}

interface SignInProps {
  error: Error | null;
  isBusy: boolean;
  onToken: (token: string) => void;
}

export function SignIn({ error, isBusy, onToken }: SignInProps): ReactNode {
  const { provider, ended } = useRead('GET session/sign-in', {}, { gcTime: 0 }).data ?? {};
  const leave = useMutation({
    mutationFn: () => api('POST session/provider'),
    onSuccess({ url }) {
      // The tab keeps the page that they were on.
      sessionStorage.setItem(RETURN_PAGE, origin + location.pathname + location.search);
      location.assign(url);
    },
  });
  return (
    <form className="panel padded stack" onSubmit={onValues(({ token = '' }) => onToken(token))}>
      <h2>Sign in</h2>
      <Problem error={leave.error ?? error ?? (ended ? { message: ended } : null)} />
      {provider && (
        <button
          type="button"
          className="primary"
          aria-disabled={leave.isPending}
          onClick={() => leave.mutate()}
        >
          Sign in with {provider}
        </button>
      )}
      <p className="muted">
        {provider ? 'Or open' : 'Open'} the link that <code>firebreak console</code> prints, or give your own
        token.
      </p>
      <Field label="Token" name="token" type="password" autoComplete="current-password" required />
      <button className={provider ? undefined : 'primary'} disabled={isBusy}>
        Sign in
      </button>
    </form>
  );
}
