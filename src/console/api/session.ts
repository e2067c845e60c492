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

/** This device's time, to the second. */
export function useDeviceTime(): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const tick = (): void => setNow(Date.now());
    const timer = setInterval(tick, 1000);
    // A hidden tab's timers sleep, and what it shows on its return must not pass for new even for a second.
    document.addEventListener('visibilitychange', tick);
    return () => {
      clearInterval(timer);
      document.removeEventListener('visibilitychange', tick);
    };
  }, []);
  return now;
}

/** The server's time, to the second. */
export function useNow(): number {
  return useDeviceTime() + useSession().skewMs;
}
