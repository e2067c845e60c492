import { randomBytes } from 'node:crypto';
import { createServer } from 'node:http';
import { z } from 'zod';
import { inBatches } from '../src/batches.ts';
import type { Project } from '../src/config/project.ts';
import { listen } from '../src/pods/listen.ts';
import type { TraceEvent } from '../src/policy/event.ts';
import { EventBuilder } from '../src/policy/event-builder.ts';
import { LOCAL_ADMIN } from '../src/roles.ts';
import { apiClient } from '../src/server/api-client.ts';
import { createApp } from '../src/server/app.ts';
import { commandError } from '../src/server/http-client.ts';
import { openServices } from '../src/server/services.ts';
import { write } from '../src/store/database.ts';
import { addEvents } from '../src/store/events.ts';
import type { Figure } from './figure.ts';
import { withProject } from './project.ts';

const SIZES = [25_000, 100_000];
const PAGE_RECORDS = 1000;

const Page = z.object({
  data: z.array(z.object({ id: z.string(), order: z.string() })),
  has_more: z.boolean(),
});
type Refund = z.infer<typeof Page>['data'][number] & { amount: number };

/** Reconciles as many captured writes as records, beside a script that only pages through them and counts the repeats. */
export async function measure(): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const size of SIZES) figures.push(await figureOf(size));
  const [small = NaN, large = NaN] = figures.map(({ value }, index) => (1e6 * value) / (SIZES[index] ?? NaN));
  const baseline = { name: 'of 25,000', value: small };
  return [
    ...figures,
    { name: 'for each record of 100,000', unit: 'µs', value: large, baseline, target: 'about 1×' },
  ];
}

async function figureOf(size: number): Promise<Figure> {
  // Of each hundred, one repeats the order before it, one lost its reply, and one went around the guard.
  const refunds = Array.from({ length: size }, (_, index) => ({
    id: `re_${index}`,
    order: `order-${index % 100 === 1 ? index - 1 : index}`,
    amount: 40,
  }));
  const server = createServer((request, response) => {
    const start = Number(new URLSearchParams(request.url?.split('?')[1]).get('offset'));
    const end = start + PAGE_RECORDS;
    response.end(JSON.stringify({ data: refunds.slice(start, end), has_more: end < size }));
  });
  const url = `http://127.0.0.1:${await listen(server, '127.0.0.1', 0)}/refunds`;
  const refund = {
    identity: ['order'],
    args: { order: 'reference', amount: { int: [0, 1000] } },
    result: { id: 'reference' },
    records: { url, list: 'data', paging: { param: 'offset', counts: 'records', more: 'has_more' } },
  };
  try {
    const value = await withProject({ agents: { bench: {} }, tools: { refund } }, (project) =>
      reconcile(project, refunds),
    );
    return {
      name: `reconcile ${size.toLocaleString('en-US')} records`,
      unit: 's',
      value,
      baseline: { name: 'fetch the pages and count, keeping nothing', value: await countByHand(url) },
      ...(size === 100_000 && { target: 'under 30 s' }),
    };
  } finally {
    server.close().closeAllConnections();
  }
}

async function reconcile(project: Project, refunds: readonly Refund[]): Promise<number> {
  const services = await openServices(project);
  try {
    const builder = new EventBuilder(project.config, services.keyring, 'bench');
    const start = Date.now() - 600_000;
    const captured = refunds.flatMap((one, index) => (index % 100 === 3 ? [] : [{ ...one, index }]));
    const eventOf = ({ id, order, amount, index }: Refund & { index: number }): TraceEvent =>
      builder.finish(
        builder.begin({ kind: 'tool', name: 'refund', args: { order, amount }, workId: id }),
        {
          trace_id: randomBytes(16).toString('hex'),
          span_id: '1'.repeat(16),
          seq: 0,
          started_at: start + index,
        },
        { code: index % 100 === 2 ? 'timeout' : 'ok', duration_ms: 1 },
        index % 100 === 2 ? undefined : { id },
      );
    for (const some of inBatches(captured, 10_000))
      await write(services.store, (tx) => addEvents(tx, some.map(eventOf)));

    const app = createApp(services);
    const api = apiClient(
      async (path, init) => app.request(path, init, { caller: LOCAL_ADMIN }),
      commandError,
    );
    const { id } = await api('POST incidents', {
      body: { runbook: 'repeated-writes', inputs: { agent: 'bench' } },
    });
    const began = performance.now();
    const { records, repeated, unseen, noEffect } = await api('POST incidents/:id/reconciliations', {
      params: { id },
    });
    const tookMs = performance.now() - began;
    const hundredth = refunds.length / 100;
    if (records !== refunds.length || repeated !== hundredth || unseen !== hundredth || noEffect !== 0)
      throw new Error('The reconciliation miscounted.');
    return tookMs / 1000;
  } finally {
    await services.close();
  }
}

async function countByHand(url: string): Promise<number> {
  const began = performance.now();
  const orders = new Set<string>();
  for (let offset = 0, hasMore = true; hasMore; offset += PAGE_RECORDS) {
    const page = Page.parse(await (await fetch(`${url}?offset=${offset}`)).json());
    for (const { order } of page.data) orders.add(order);
    hasMore = page.has_more;
  }
  return (performance.now() - began) / 1000;
}
