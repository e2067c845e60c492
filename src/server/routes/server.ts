import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../package-root.ts';
import { errorCode, NotFoundError } from '../../errors.ts';
import { Encoded, laneRoute, route } from '../route.ts';

export const DESCRIPTION_FILE = join(PACKAGE_ROOT, 'dist/openapi.json');

/** The probe on which a load balancer keeps leases coming. */
export const healthRoute = laneRoute('GET /healthz', {
  summary: 'Check that the store answers',
  right: 'none',
  async handle({ services }) {
    await services.checkHealth();
    return { ok: true as const };
  },
});

export const serverRoutes = [
  healthRoute,
  route('GET /metrics', {
    summary: "Read the metrics, in Prometheus's format",
    right: 'none',
    mediaTypes: ['text/plain'],
    async handle({ services }) {
      const registry = await services.metrics.gather(services);
      const text = (await registry.metrics()) + (await services.metrics.ofWorker());
      return new Encoded<string>((c) => c.text(text, 200, { 'content-type': registry.contentType }));
    },
  }),
  route('GET openapi.json', {
    summary: 'Read this description',
    right: 'none',
    async handle() {
      const text = await readFile(DESCRIPTION_FILE, 'utf8').catch((error: unknown) => {
        if (errorCode(error) !== 'ENOENT') throw error;
        throw new NotFoundError('This build has no description of the API. Run `npm run build`.');
      });
      return new Encoded<object>((c) => c.body(text, 200, { 'content-type': 'application/json' }));
    },
  }),
];
