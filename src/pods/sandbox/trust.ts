// How a pod comes to take the stubs for the real hosts: where names lead, and whose certificates it trusts.
import { existsSync, realpathSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import type { Overlays } from './bubblewrap.ts';
import { LOOPBACK } from './sandbox.ts';

const AUTHORITY_FILE = 'authority.pem';

/** Between them: OpenSSL, Go, Ruby, Node, Bun, Deno, curl, requests, httplib2, the AWS SDKs and git. */
const VARIABLES = [
  'SSL_CERT_FILE',
  'NODE_EXTRA_CA_CERTS',
  'DENO_CERT',
  'CURL_CA_BUNDLE',
  'REQUESTS_CA_BUNDLE',
  'HTTPLIB2_CA_CERTS',
  'AWS_CA_BUNDLE',
  'GIT_SSL_CAINFO',
];

/** For a child that is started with an environment of its own. */
const SYSTEM_FILES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/cert.pem',
];

/** Writes the files that a sandbox is shown. `caFiles` are more that the authority's certificate stands in for. */
export function writeOverlays(folder: string, certificate: string, caFiles: readonly string[]): Overlays {
  const write = (name: string, text: string): string => {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  };
  const authority = write(AUTHORITY_FILE, certificate);
  const files = {
    '/etc/hosts': write('hosts', `${LOOPBACK} localhost ${hostname()}\n`),
    '/etc/resolv.conf': write('resolv.conf', `nameserver ${LOOPBACK}\nsearch .\n`),
    ...Object.fromEntries([...SYSTEM_FILES, ...caFiles].map((path) => [path, authority])),
  };
  return Object.fromEntries(
    Object.entries(files).flatMap(([path, file]) => (existsSync(path) ? [[realpathSync(path), file]] : [])),
  );
}

/** The variables that have a client trust the authority in `folder`. */
export function trustVariables(folder: string): Record<string, string> {
  return Object.fromEntries(VARIABLES.map((name) => [name, join(folder, AUTHORITY_FILE)]));
}
