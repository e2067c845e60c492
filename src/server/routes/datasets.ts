import { Hono } from 'hono';
import type { Env, Services } from '../context.ts';

export function datasetRoutes(_services: Services): Hono<Env> {
  return new Hono<Env>();
}
