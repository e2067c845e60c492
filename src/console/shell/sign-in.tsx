import type { ReactNode } from 'react';
import mark from '../mark.svg';
import { Field, onValues } from '../parts/form.tsx';
import { Problem } from '../parts/page.tsx';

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
  return (
    <form className="panel padded stack" onSubmit={onValues(({ token = '' }) => onToken(token))}>
      <h2>Sign in</h2>
      <p className="muted">
        Open the link that <code>firebreak console</code> prints, or give your own token.
      </p>
      <Problem error={error} />
      <Field label="Token" name="token" type="password" autoComplete="current-password" required />
      <button className="primary" disabled={isBusy}>
        Sign in
      </button>
    </form>
  );
}
