import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useEffect } from 'react';
import { Link, Route, Switch } from 'wouter';
import type { Body } from '../../server/api-client.ts';
import { api, hasStatus } from '../api/client.ts';
import { LIVE_MS, queries, useReading } from '../api/hooks.ts';
import { SessionContext, type SignedIn } from '../api/session.ts';
import { GameDay } from '../game-day/game-day.tsx';
import { Incident } from '../incident/incident.tsx';
import { Incidents } from '../incident/incidents.tsx';
import { Nightly } from '../nightly/nightly.tsx';
import { Now } from '../now/now.tsx';
import { Asking } from '../parts/ask.tsx';
import { Empty, Page } from '../parts/page.tsx';
import { Loaded } from '../parts/reading.tsx';
import { busy, Status } from '../parts/status.tsx';
import { Start } from '../start/start.tsx';
import { Purposeful } from '../trace/purpose.tsx';
import { Trace } from '../trace/trace.tsx';
import { Traces } from '../trace/traces.tsx';
import { Frame } from './frame.tsx';
import { SignedOut, SignIn, takeProof } from './sign-in.tsx';

/** Null: nobody is signed in. */
async function readSession(): Promise<SignedIn | null> {
  try {
    const session = await api('GET session');
    return { ...session, skewMs: session.now - Date.now() };
  } catch (error) {
    if (hasStatus(error, 401)) return null;
    throw error;
  }
}

export function App(): ReactNode {
  // This read is the heartbeat too: when it fails, all that is on the page is old.
  const session = useReading(['session'], readSession, { everyMs: 2 * LIVE_MS });
  const { mutate: signIn, ...signingIn } = useMutation({
    mutationFn: (proof: Body<'POST session'>) => api('POST session', { body: proof }),
    // Nothing that was read as one person is shown to the next.
    onSuccess: () => queries.resetQueries(),
  });
  useEffect(() => {
    const spend = (): void => {
      const proof = takeProof();
      if (proof) signIn(proof);
    };
    spend();
    addEventListener('hashchange', spend);
    return () => removeEventListener('hashchange', spend);
  }, [signIn]);

  if (!session.data) {
    const isArriving = signingIn.isPending && !('token' in signingIn.variables);
    return (
      <SignedOut>
        <Loaded reading={session} what="the console">
          {() =>
            isArriving ? (
              <Status look={busy('Signing in…')} />
            ) : (
              <SignIn
                error={signingIn.error}
                isBusy={signingIn.isPending}
                onToken={(token) => signIn({ token })}
              />
            )
          }
        </Loaded>
      </SignedOut>
    );
  }
  return (
    <SessionContext key={session.data.name} value={session.data}>
      <Asking>
        <Frame lostAt={session.error ? session.readAt : null}>
          <Pages />
        </Frame>
      </Asking>
    </SessionContext>
  );
}

function Pages(): ReactNode {
  return (
    <Switch>
      <Route path="/" component={Now} />
      <Route path="/start" component={Start} />
      <Route path="/incidents" component={Incidents} />
      <Route path="/incidents/:id">{({ id }) => <Incident key={id} id={id} />}</Route>
      <Route path="/traces/:id?">
        {({ id }) => (
          <Purposeful>
            {(reading) => (id ? <Trace key={id} id={id} {...reading} /> : <Traces {...reading} />)}
          </Purposeful>
        )}
      </Route>
      <Route path="/nightly/:id?">{({ id }) => <Nightly id={id} />}</Route>
      <Route path="/game-day" component={GameDay} />
      <Route>
        <Page title="Not found">
          <Empty title="There is no such page">
            Go to <Link href="/">Now</Link>.
          </Empty>
        </Page>
      </Route>
    </Switch>
  );
}
