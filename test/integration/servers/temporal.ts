import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { connect, createSecureServer } from 'node:http2';
import { join } from 'node:path';
import { Connection } from '@temporalio/client';
import { loadProject } from '../../../src/config/project.ts';
import { listen } from '../../../src/pods/listen.ts';
import { findTemporal } from '../../../src/server/temporal/binary.ts';
import { dataFolder, freePort, LOOPBACK, startDaemon } from './daemon.ts';

const NAMESPACE = 'incidents';
const API_KEY = 'the-api-key';

/** A Temporal that Firebreak did not start. `plain` and `secured` are the variables of two ways in. */
export async function startTemporal() {
  const folder = dataFolder('temporal');
  const binary = await findTemporal(loadProject(folder), () => {});
  const port = await freePort();
  const address = `${LOOPBACK}:${port}`;
  const flags = `--headless --ip ${LOOPBACK} --port ${port} --namespace ${NAMESPACE}`.split(' ');
  const daemon = await startDaemon([binary, 'server', 'start-dev', ...flags], {
    folder,
    async isReady() {
      const connection = Connection.lazy({ address, interceptors: [] });
      return connection.workflowService
        .describeNamespace({ namespace: NAMESPACE })
        .finally(() => connection.close());
    },
  });
  const gate = await startGate(folder, address);
  return {
    plain: { TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: NAMESPACE },
    secured: { ...gate.variables, TEMPORAL_NAMESPACE: NAMESPACE },
    /** The methods that were called through the secured way. */
    securedCalls: gate.calls,
    stop: () => (gate.close(), daemon.stop()),
  };
}

/** The dev server has neither TLS nor keys, so this stands in front of it and demands both. */
async function startGate(folder: string, address: string) {
  const request = 'req -x509 -newkey rsa:2048 -nodes -days 1';
  const openssl = (line: string) => execFileSync('openssl', line.split(' '), { cwd: folder, stdio: 'pipe' });
  openssl(`${request} -subj /CN=ca -keyout ca.key -out ca.pem`);
  openssl(
    `${request} -subj /CN=gate -keyout gate.key -out gate.pem -CA ca.pem -CAkey ca.key ` +
      '-addext subjectAltName=DNS:temporal.test -addext basicConstraints=CA:FALSE',
  );
  const [ca, cert, key] = ['ca.pem', 'gate.pem', 'gate.key'].map((name) => join(folder, name));
  const upstream = connect(`http://${address}`).on('error', () => {});
  const calls = new Set<string>();
  const pems = { ca: readFileSync(ca), cert: readFileSync(cert), key: readFileSync(key) };
  const server = createSecureServer({ ...pems, requestCert: true }).on('stream', (near, headers) => {
    near.on('error', () => {});
    if (headers.authorization !== `Bearer ${API_KEY}`)
      return near.respond({ ':status': 401 }, { endStream: true });
    calls.add(headers[':path'].split('/').at(-1));
    const far = near
      .pipe(upstream.request({ ...headers, ':scheme': 'http' }))
      .on('error', () => near.close());
    let trailers = {};
    far.on('trailers', (sent) => (trailers = sent));
    near.on('wantTrailers', () => near.sendTrailers(trailers)).on('close', () => far.close(8));
    far.on('response', (answer) => {
      if (near.destroyed || near.closed) return;
      const isWhole = 'grpc-status' in answer;
      near.respond(answer, { endStream: isWhole, waitForTrailers: !isWhole });
      if (!isWhole) far.pipe(near);
    });
  });
  return {
    calls,
    close: () => (upstream.destroy(), server.close()),
    variables: {
      TEMPORAL_ADDRESS: `${LOOPBACK}:${await listen(server, LOOPBACK, 0)}`,
      TEMPORAL_API_KEY: API_KEY,
      TEMPORAL_TLS_SERVER_NAME: 'temporal.test',
      TEMPORAL_TLS_SERVER_CA_CERT_PATH: ca,
      TEMPORAL_TLS_CLIENT_CERT_PATH: cert,
      TEMPORAL_TLS_CLIENT_KEY_PATH: key,
    },
  };
}
