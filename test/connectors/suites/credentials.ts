import * as conformance from '../../../src/plugin/conformance/index.ts';
import { secret } from '../project.ts';
import { runSuite, shipped } from './shipped.ts';

export function issuerSuite(name: string, setUp) {
  const withWrongToken = async () => ({ ...(await setUp()), unauthorized: { token: secret('wrong') } });
  runSuite(`the issuer ${name}`, conformance.issuerSuite(shipped(withWrongToken)));
}

export function secretSuite(name: string, setUp) {
  runSuite(`the secret store ${name}`, conformance.secretSuite(shipped(setUp)));
}
