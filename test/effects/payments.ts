import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { readBack } from '../../src/incidents/reversing/read-back.ts';
import { endRun, nextRound } from '../../src/incidents/reversing/runs.ts';
import { sendReversal } from '../../src/incidents/reversing/send.ts';
import { listen } from '../../src/pods/listen.ts';
import { readReversal } from '../../src/store/reversals.ts';
import { openShop } from './shop.ts';

/** A loopback service. `answer` gives `[status, body, headers]`, or nothing to close the connection. */
export async function serveJson(answer, onEnd: (close: () => void) => void = onTestFinished) {
  const server = createServer((incoming, response) => {
    void text(incoming).then(async (body) => {
      const url = new URL(incoming.url, 'http://service');
      const reply = await answer({ method: incoming.method, url, headers: incoming.headers, body });
      if (!reply) return response.destroy();
      const [status, data, headers] = reply;
      return response.writeHead(status, headers).end(typeof data === 'string' ? data : JSON.stringify(data));
    });
  });
  onEnd(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${await listen(server, '127.0.0.1', 0)}`;
}

/** A payment service that lists its refunds two at a time, and counts each cancellation. It honours no key. */
export async function openPayments(onEnd?) {
  const refunds = [];
  const service = {
    refunds,
    /** The ids that it was asked to cancel, in order. */
    cancels: [],
    /** Runs in place of the service, which it is handed. */
    intercept: (_request, usual) => usual(),
    pay(order, more = {}) {
      refunds.push({ id: `re_${refunds.length + 1}`, order, amount: 40, status: 'paid', ...more });
      return refunds.at(-1).id;
    },
    standing: (): string[] =>
      refunds
        .filter(({ status }) => status === 'paid')
        .map(({ order }) => order)
        .toSorted((a, b) => a.localeCompare(b)),
    url: '',
  };
  function answer({ method, url }) {
    const [, , id] = url.pathname.split('/');
    const refund = refunds.find((one) => one.id === decodeURIComponent(id));
    if (method === 'POST') Object.assign(refund ?? {}, { status: 'canceled' });
    if (id) return refund ? [200, refund] : [404, {}];
    const start = refunds.findIndex((one) => one.id === url.searchParams.get('after')) + 1;
    return [200, { data: refunds.slice(start, start + 2), has_more: start + 2 < refunds.length }];
  }
  service.url = await serveJson((request) => {
    if (request.method === 'POST')
      service.cancels.push(decodeURIComponent(request.url.pathname.split('/')[2]));
    return service.intercept(request, () => answer(request));
  }, onEnd);
  return service;
}

export function refundAt(url: string, { records = {}, reverse = {}, ...rest } = {}) {
  return {
    identity: ['order'],
    args: { order: 'reference', customer: 'pseudonym', amount: { int: [0, 100_000] } },
    result: { id: 'reference' },
    records: {
      url: `${url}/refunds?from=$(since)&to=$(until)`,
      list: 'data',
      paging: { param: 'after', last: 'id', more: 'has_more' },
      perSecond: 1000,
      lag: '0s',
      ...records,
    },
    reverse: {
      url: `${url}/refunds/$(result.id)/cancel`,
      verify: { url: `${url}/refunds/$(result.id)`, json: { status: 'canceled' } },
      perSecond: 1000,
      provenWithin: '0s',
      ...reverse,
    },
    ...rest,
  };
}

/** The real API and store beside that service, with no Temporal. */
export async function openRefunds(changes = {}, tools = {}) {
  const service = await openPayments();
  const fb = await openShop({ tools: { refund: refundAt(service.url, changes), ...tools } });
  const call = (order, fate) => {
    const args = { order, customer: `customer-of-${order}`, amount: 40 };
    const id = fate === 'never arrived' ? undefined : service.pay(order);
    return fate === 'paid' ? { args, result: { id } } : { args, code: 'timeout' };
  };

  /** What the workflow does, at once. */
  async function work(run: string, options = {}) {
    const row = (target) => readReversal(fb.store, target);
    for (let round; (round = await nextRound(fb.store, run)).toSend.length + round.toRead.length > 0;) {
      for (const target of round.toSend)
        await sendReversal(fb.services, await row(target), {
          signal: new AbortController().signal,
          ...options,
        });
      for (const target of [...round.toSend, ...round.toRead]) await readBack(fb.services, await row(target));
    }
    await endRun(fb.services, run);
  }
  const plan = (id, selection, token?) => fb.api(`POST incidents/${id}/reversals/plan`, selection, token);
  const approve = async (id, selection, token?) =>
    fb.api(
      `POST incidents/${id}/reversals`,
      { ...selection, plan: (await plan(id, selection)).digest, reason: 'Twice.' },
      token,
    );

  return {
    ...fb,
    service,
    work,
    plan,
    approve,
    /** One job, whose tries at one order each end as `paid`, `reply lost` or `never arrived`. */
    job: (workId, order, ...fates) =>
      fb.add(
        ...fb.run(
          workId,
          fates.map((fate) => call(order, fate)),
        ).events,
      ),
    reconcile: (id, body = {}) => fb.api(`POST incidents/${id}/reconciliations`, body),
    reverse: async (id, selection = { repeats: true }) => work((await approve(id, selection)).run),
    dispose: (id, ids, disposition) =>
      fb.api(`POST incidents/${id}/dispositions`, { ids, disposition, reason: 'Looked.' }),
    /** The effects by the time of their sending. */
    effects: async (id) => (await fb.review(id)).effects.toSorted((a, b) => a.at - b.at),
  };
}
