import { credentials } from '../../stubs/credentials.ts';
import { langfuseTraces } from '../../stubs/langfuse.ts';
import { prompts } from '../../stubs/prompts.ts';
import { records } from '../../stubs/records.ts';
import { secret, serveStub } from './project.ts';

export async function stubIssuer() {
  const stub = credentials();
  const { url, ...server } = await serveStub(stub);
  const addresses = { mint: `${url}/keys`, revoke: `${url}/revocations`, probe: `${url}/whoami` };
  return {
    ...stub,
    ...server,
    config: { type: 'http-issuer', ...addresses, token: secret(stub.adminToken) },
  };
}

export async function stubStore(contents) {
  const stub = records();
  for (const record of contents) stub.put(record.id, record);
  const { url, ...server } = await serveStub(stub);
  return { ...server, config: { type: 'http-store', url }, left: () => [...stub.contents().keys()] };
}

/** Langfuse with a prompt called `support`, and a trace for each record. */
export async function stubLangfuse(contents, texts = ['Good.', 'Bad.']) {
  const traces = langfuseTraces('pk', 'sk');
  traces.observations = contents.flatMap(({ subject, recipient, trace }) =>
    [subject, recipient].map((userId) => ({ traceId: trace, userId, startTime: Date.now() })),
  );
  const { url, ...server } = await serveStub({
    routes: { ...traces.routes, ...prompts('support', texts).routes },
  });
  return {
    ...server,
    traces,
    config: { type: 'langfuse', url, publicKey: secret('pk'), secretKey: secret('sk'), ingestionDelay: '0s' },
    settle: () => traces.carryOutDeletions(),
    left: () =>
      contents
        .filter(({ trace }) => traces.observations.some(({ traceId }) => traceId === trace))
        .map(({ id }) => id),
  };
}
