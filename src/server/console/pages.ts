import { join } from 'node:path';
import { serveStatic } from '@hono/node-server/serve-static';
import { Hono, type MiddlewareHandler } from 'hono';
import { compress } from 'hono/compress';
import { secureHeaders } from 'hono/secure-headers';
import type { Project } from '../../config/project.ts';
import { PACKAGE_ROOT } from '../../package-root.ts';
import { checkHost } from './origins.ts';

const BUILT = join(PACKAGE_ROOT, 'dist/console');
/** What programs ask for. They get JSON, even for a path that is not there. */
const NOT_PAGES = /^\/(api|v1|hooks|assets)(\/|$)/;
const SELF = ["'self'"];
const NONE = ["'none'"];

const strictHeaders = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    imgSrc: SELF,
    connectSrc: SELF,
    baseUri: NONE,
    formAction: NONE,
    frameAncestors: NONE,
    // With no policy to make trusted types, no string can reach innerHTML or its kind.
    requireTrustedTypesFor: ["'script'"],
    trustedTypes: NONE,
  },
  xFrameOptions: 'DENY',
  // Under `no-referrer`, a browser may send `Origin: null` with the console's own writes.
  referrerPolicy: 'same-origin',
  // TLS ends at the operator's proxy, so that promise is theirs to make.
  strictTransportSecurity: false,
});

/** The console's one HTML file and its assets. They hold no data, so they take no session. */
export function pageRoutes(project: Project): Hono {
  const served =
    (cacheControl: string): MiddlewareHandler =>
    (c, next) => {
      checkHost(project, c);
      c.header('cache-control', cacheControl);
      return next();
    };
  return new Hono()
    .get(
      '/assets/*',
      strictHeaders,
      served('private, max-age=86400'),
      compress(),
      serveStatic({ root: BUILT }),
    )
    .get(
      '/*',
      (c, next) => (NOT_PAGES.test(c.req.path) ? Promise.resolve(c.notFound()) : next()),
      strictHeaders,
      served('no-cache'),
      serveStatic({ root: BUILT, path: 'index.html' }),
    );
}
