import { createContext, use, useEffect, useState } from 'react';
import type { Session } from '../../server/routes/sessions.ts';

export interface SignedIn extends Session {
  /** How far the server's clock is ahead of this device's. */
  skewMs: number;
}

export const SessionContext = createContext<SignedIn | undefined>(undefined);

export function useSession(): SignedIn {
  const session = use(SessionContext);
  if (!session) throw new Error('Only a page inside the shell has a session.');
  return session;
}

/** The server's time, to the second. */
export function useNow(): number {
  const { skewMs } = useSession();
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return now + skewMs;
}
