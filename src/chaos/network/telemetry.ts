// Exports that SDKs make by default. Left unanswered, they are retried, and hold up each exit for seconds.
import { json, type Reply, type StubRequest } from '../../../stubs/stub.ts';

/** Where OpenTelemetry's exporters send when they are not told otherwise. */
export const OTLP_PORT = 4318;
/** CrewAI's collector, over TLS. */
export const CREWAI_PORT = 4319;

const COLLECTORS = [
  { host: /^api\.openai\.com$/, path: /^\/v1\/traces\/ingest/ },
  { host: /(^|\.)api\.smith\.langchain\.com$/, path: /^\/(api\/v1\/)?(info|runs|otel)/ },
  { host: /(^|\.)cloud\.langfuse\.com$/, path: /^\/api\/public\/(ingestion|otel)/ },
  { host: /\.posthog\.com$/, path: /^\/(batch|capture|decide|flags|e|i)\b/ },
  { host: /\.sentry\.io$/, path: /^\/api\/\d+\/(envelope|store)/ },
];

/** The answer to a request that exports traces, metrics or usage. Nothing, to any other. */
export function telemetryReply(host: string, request: StubRequest): Reply | undefined {
  const isKnown = COLLECTORS.some((one) => one.host.test(host) && one.path.test(request.target));
  if (!isKnown && !isOtlp(request)) return undefined;
  // An empty message is OTLP's "all accepted".
  if (isProtobuf(request))
    return { status: 200, headers: { 'content-type': 'application/x-protobuf' }, text: '' };
  return json({ successes: [], errors: [] });
}

function isOtlp(request: StubRequest): boolean {
  return (
    /\/v1\/(traces|metrics|logs)$/.test(request.target) &&
    (isProtobuf(request) || /^\s*\{\s*"resource(Spans|Metrics|Logs)"/.test(request.text))
  );
}

function isProtobuf({ headers }: StubRequest): boolean {
  return headers['content-type'] === 'application/x-protobuf';
}
