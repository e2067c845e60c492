import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useEffect, useRef, useState } from 'react';
import { Link, useLocation } from 'wouter';
import { api } from '../api/client.ts';
import { useDrill } from '../api/hooks.ts';
import { useSession } from '../api/session.ts';
import mark from '../mark.svg';
import { Icon, type IconName } from '../parts/icon.tsx';
import { Problem } from '../parts/problem.tsx';
import { Moment } from '../parts/text.tsx';

const PLACES: [href: string, label: string, icon: IconName][] = [
  ['/', 'Now', 'pulse'],
  ['/incidents', 'Incidents', 'list'],
  ['/start', 'Start', 'plus'],
  ['/traces', 'Traces', 'waterfall'],
  ['/nightly', 'Nightly', 'search'],
  ['/game-day', 'Game day', 'bolt'],
];

/** What is around every page. `lostAt` is when the server last answered, if it has stopped answering. */
export function Frame({ lostAt, children }: { lostAt: number | null; children: ReactNode }): ReactNode {
  const { name, role, isDrill } = useSession();
  const isOver = useDrill(isDrill).data?.phase === 'over';
  const isLost = lostAt !== null && !isOver;
  const [path] = useLocation();
  const main = useRef<HTMLElement>(null);
  const shown = useRef(path);
  const signOut = useMutation({
    mutationFn: () => api('DELETE session'),
    onSuccess: () => location.reload(),
  });
  // The browser does this for a page that it loads, and here it loads none.
  useEffect(() => {
    if (shown.current === path) return;
    shown.current = path;
    if (!main.current?.contains(document.activeElement)) main.current?.focus({ preventScroll: true });
    if (!location.search) scrollTo(0, 0);
  }, [path]);

  return (
    <div className={`frame ${isDrill ? 'is-drill' : ''}`}>
      <header className="side">
        <a className="skip" href="#main">
          Skip to the page
        </a>
        <span className="brand">
          <img src={mark} alt="" />
          Firebreak
        </span>
        <nav aria-label="Pages">
          {PLACES.map(([href, label, icon]) => (
            <Link
              key={href}
              href={href}
              aria-current={href === `/${path.split('/')[1]}` ? 'page' : undefined}
            >
              <Icon name={icon} />
              {label}
            </Link>
          ))}
        </nav>
        <div className="reader">
          <span className="grow">
            <strong>{name}</strong> <small>{role}</small>
          </span>
          <ThemeButton />
          <button className="plain" aria-label="Sign out" title="Sign out" onClick={() => signOut.mutate()}>
            <Icon name="leave" />
          </button>
        </div>
      </header>
      <main id="main" ref={main} tabIndex={-1}>
        <div className="banners">
          {isDrill && (
            <p className="banner drill">
              <span>
                <strong>DRILL</strong> This is an exercise, not a real incident.
              </span>
            </p>
          )}
          {isOver && path !== '/game-day' && (
            <p className="banner">
              The drill is over{lostAt !== null && ', and its server has stopped'}.{' '}
              <Link href="/game-day">See the scorecard</Link>
            </p>
          )}
          {isLost && (
            <p className="banner lost" role="alert">
              <strong>Disconnected.</strong> This is how things stood at <Moment at={lostAt} />. Trying again;
              check your connection, and that the server is running.
            </p>
          )}
        </div>
        <div className={`page ${isLost ? 'is-old' : ''}`}>
          <Problem error={signOut.error} />
          {children}
        </div>
      </main>
    </div>
  );
}

/** Follows the system until it is pressed, and again once it is pressed back. */
function ThemeButton(): ReactNode {
  const [theme, setTheme] = useState(() => localStorage.getItem('theme') ?? '');
  useEffect(() => {
    document.documentElement.dataset.theme = theme;
    localStorage.setItem('theme', theme);
  }, [theme]);
  const other = (): string => (matchMedia('(prefers-color-scheme: dark)').matches ? 'light' : 'dark');
  return (
    <button
      className="plain"
      aria-label="Switch light and dark"
      title="Switch light and dark"
      onClick={() => setTheme(theme === other() ? '' : other())}
    >
      <Icon name="moon" />
    </button>
  );
}
