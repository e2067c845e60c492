// A pod with no guard: its agent speaks plain HTTP to a real gateway, which lives and dies with it.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { loadProject } from '../../../dist/src/config/project.js';
import { UpstreamConfig } from '../../../dist/src/config/upstreams.js';
import { startGateway } from '../../../dist/src/gateway/gateway.js';

/** Gives the agent the calls that it makes on a guard. Each job begins by asking its model. */
export async function behindGateway({ options, serviceUrl, tools, RefusedError }) {
  const model = createServer((_request, response) => response.end('{}'));
  await once(model.listen(0, '127.0.0.1'), 'listening');
  const routes = Object.fromEntries(tools.map((name) => [`POST /${name}`, name]));
  const upstreams = {
    outside: UpstreamConfig.parse({ url: serviceUrl, routes, timeout: '1h' }),
    model: UpstreamConfig.parse({ url: `http://127.0.0.1:${model.address().port}`, protocol: 'model' }),
  };
  const gateway = await startGateway({
    ...options,
    project: loadProject(),
    upstreams,
    host: '127.0.0.1',
    port: 0,
    onWarning() {},
  });
  const headersOfTrace = new Map();

  async function post(path, headers, body) {
    const response = await fetch(gateway.url + path, { method: 'POST', headers, body: JSON.stringify(body) });
    const answer = await response.json();
    if (response.status === 403 || response.status === 503) throw new RefusedError(answer.error.code);
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return answer;
  }

  return {
    async run({ input, workId, promptVersion }, body) {
      const traceId = randomBytes(16).toString('hex');
      const headers = {
        traceparent: `00-${traceId}-${'1'.repeat(16)}-01`,
        'firebreak-work-id': workId,
        'firebreak-prompt-version': promptVersion,
      };
      headersOfTrace.set(traceId, headers);
      await post('/model/v1/chat/completions', headers, {});
      return body(input, { traceId });
    },
    tool:
      (name) =>
      ({ witness, ...args }) =>
        post(
          `/outside/${name}`,
          { ...headersOfTrace.get(witness.trace), witness: JSON.stringify(witness) },
          args,
        ),
    reportPrompt: (version) =>
      void fetch(`${gateway.url}/healthz`, { headers: { 'firebreak-prompt-version': version } }).then(
        (response) => response.text(),
        () => {},
      ),
    close: () => gateway.close(),
  };
}
