import { Hono, type MiddlewareHandler } from 'hono';
import { readSecret, type Secret } from '../../config/secrets.ts';
import type { AlertSource } from '../../incidents/alerts/alert.ts';
import { ALERT_SOURCES } from '../../incidents/alerts/index.ts';
import { receiveAlerts } from '../../incidents/alerts/triggers.ts';
import { bodyOf, permit } from '../access.ts';
import type { Env, Services } from '../context.ts';

/** Webhooks. The 2xx is sent only once the incident is committed. */
export function hookRoutes(services: Services): Hono<Env> {
  const { project, store } = services;
  const secrets: Record<string, Secret | undefined> = project.config.hooks;

  /** A sender is known by its signature, or else by a responder's token. */
  function authenticate(name: string, source: AlertSource): MiddlewareHandler<Env> {
    const byToken = permit(store, 'incidents.act');
    return async (c, next) => {
      const secret = secrets[name];
      if (!secret || c.req.header('authorization')) return byToken(c, next);
      const body = Buffer.from(await c.req.arrayBuffer());
      if (!source.isSigned?.(readSecret(secret, project.root), body, (header) => c.req.header(header))) {
        return c.json(
          { error: `The signature is missing, or is not that of hooks.${name} in firebreak.yaml.` },
          401,
        );
      }
      c.set('caller', { name, role: 'responder' });
      return next();
    };
  }

  const app = new Hono<Env>();
  for (const [name, source] of Object.entries(ALERT_SOURCES)) {
    app.post(`/${name}`, authenticate(name, source), async (c) => {
      const alerts = await bodyOf(c, source.Body);
      // A sender of plain JSON can say that two requests are one.
      const key = c.req.header('idempotency-key');
      const keyed = alerts.map((alert) =>
        key && alert.isPayload ? { ...alert, episode: `${c.var.caller.name} ${key}` } : alert,
      );
      return c.json(await receiveAlerts(services, keyed, c.var.caller.name));
    });
  }
  return app;
}
