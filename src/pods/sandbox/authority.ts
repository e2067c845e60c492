import { KeyObject, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import { createSecureContext, type SecureContext } from 'node:tls';
import { UNIT_MS } from '../../time.ts';
import { LOOPBACK } from './sandbox.ts';

/** A certificate authority that only pods trust. Its key is never written down, and ends with this process. */
export interface Authority {
  /** Its own certificate, in PEM. */
  certificate: string;
  /** What a server needs in order to answer as this host, or as the loopback. */
  contextFor(host: string): Promise<SecureContext>;
}

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const NAME = 'CN=Firebreak throw-away authority';

let authority: Promise<Authority> | undefined;

export function throwAwayAuthority(): Promise<Authority> {
  return (authority ??= createAuthority());
}

async function createAuthority(): Promise<Authority> {
  await import('reflect-metadata');
  const x509 = await import('@peculiar/x509');
  const newKeys = (): Promise<webcrypto.CryptoKeyPair> =>
    webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const [keys, serverKeys] = await Promise.all([newKeys(), newKeys()]);
  const common = {
    signingAlgorithm: ALGORITHM,
    notBefore: new Date(Date.now() - UNIT_MS.d),
    notAfter: new Date(Date.now() + 365 * UNIT_MS.d),
  };
  // Python 3.13 refuses a chain that lacks the key usages or the key identifiers.
  const root = await x509.X509CertificateGenerator.createSelfSigned({
    ...common,
    name: NAME,
    keys,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  const key = KeyObject.from(serverKeys.privateKey).export({ type: 'pkcs8', format: 'pem' });

  async function issue(host: string): Promise<SecureContext> {
    const names = [host, 'localhost', LOOPBACK].map(
      (value) => ({ type: isIP(value) ? 'ip' : 'dns', value }) as const,
    );
    const certificate = await x509.X509CertificateGenerator.create({
      ...common,
      subject: 'CN=Firebreak stub',
      issuer: NAME,
      publicKey: serverKeys.publicKey,
      signingKey: keys.privateKey,
      extensions: [
        new x509.SubjectAlternativeNameExtension(names),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
        await x509.AuthorityKeyIdentifierExtension.create(keys.publicKey),
      ],
    });
    // With no `ca`, Node would read all of its own roots.
    return createSecureContext({ key, cert: certificate.toString('pem'), ca: root.toString('pem') });
  }

  const issued = new Map<string, Promise<SecureContext>>();
  return {
    certificate: `${root.toString('pem')}\n`,
    contextFor(host) {
      const context = issued.get(host) ?? issue(host);
      issued.set(host, context);
      return context;
    },
  };
}
