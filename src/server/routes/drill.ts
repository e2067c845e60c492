import { Hono } from 'hono';
import { NotFoundError } from '../../errors.ts';
import { permit } from '../access.ts';
import type { Env, Services } from '../context.ts';

export function drillRoutes(services: Services): Hono<Env> {
  return new Hono<Env>().get('/drill', permit(services.store, 'incidents.read'), (c) => {
    if (!services.drill)
      throw new NotFoundError('No drill is running. Start one with `firebreak drill --manual`.');
    return c.json(services.drill());
  });
}
