import { z } from 'zod';
import { connect } from '../../connectors/index.ts';
import { InputError } from '../../errors.ts';
import { allOf, type Observation } from '../../proof.ts';
import { agentSettings } from '../../halts/agents.ts';
import type { Services } from '../services.ts';
import { type Action, AgentArgs, byHand } from './action.ts';

/** `old` is the credential to withdraw, sealed under the pseudonym key: the proof has to present it. */
const Rotation = z.object({ issuer: z.string(), secret: z.string(), old: z.array(z.string()) });
type Rotation = z.infer<typeof Rotation>;

export const rotateCredentials: Action<AgentArgs, Rotation[]> = {
  Args: AgentArgs,
  Target: z.array(Rotation),
  phase: 'roll-back',
  follows: ['halt-tools', 'preserve-evidence'],
  isRepeatable: () => true,

  async plan(context) {
    const { project, args } = context;
    const { credentials } = agentSettings(context, args.agent);
    if (credentials.length === 0) return byHand(args.agent, 'credentials', []);
    const target = await Promise.all(
      credentials.map(async ({ issuer, secret }) => {
        const credential = await connect(project, 'secret', secret).read();
        return { issuer, secret, old: seal(context, credential) };
      }),
    );
    const lines = credentials.map(
      ({ issuer, secret }) => `Mint a key at ${issuer}, put it in ${secret}, and revoke the old one.`,
    );
    return { summary: lines.join(' '), target };
  },

  // Each call is made only if what it would change is still unchanged, so any prefix can be run again.
  async apply(context, rotations) {
    for (const rotation of rotations) {
      const issuer = connect(context.project, 'issuer', rotation.issuer);
      const secret = connect(context.project, 'secret', rotation.secret);
      const old = unseal(context, rotation);
      if ((await secret.read()) === old)
        await secret.write(await issuer.mint(`${context.requestId}.${rotation.secret}`));
      if ((await issuer.probe(old)).works) await issuer.revoke(old);
      await secret.restartReaders?.();
    }
  },

  verify: async (context, rotations) =>
    allOf(await Promise.all(rotations.map((one) => proofOf(context, one)))),
};

async function proofOf(services: Services, rotation: Rotation): Promise<Observation> {
  const issuer = connect(services.project, 'issuer', rotation.issuer);
  const current = await connect(services.project, 'secret', rotation.secret).read();
  if ((await issuer.probe(unseal(services, rotation))).works) {
    return { status: 'refuted', detail: `${rotation.issuer} still accepts the old key.` };
  }
  return (await issuer.probe(current)).works
    ? {
        status: 'holds',
        detail: `${rotation.issuer} refuses the old key and accepts the one in ${rotation.secret}.`,
      }
    : { status: 'refuted', detail: `${rotation.issuer} refuses the key in ${rotation.secret}.` };
}

/** In pieces, since a reference holds 1,024 bytes and a cloud's session credential is longer. */
function seal({ keyring }: Services, credential: string): string[] {
  const pieces = (credential.match(/.{1,256}/gsu) ?? []).map((piece) => keyring.reference(piece));
  if (pieces.every((piece) => piece !== undefined)) return pieces;
  throw new InputError(
    'There is no pseudonym key to seal the old credential under. Add one to `pseudonymKeys`.',
  );
}

function unseal({ keyring }: Services, { old }: Rotation): string {
  const pieces = old.map((piece) => keyring.reveal(piece));
  if (pieces.every((piece) => piece !== undefined)) return pieces.join('');
  throw new InputError(
    'The pseudonym key that sealed the old credential is gone. Put it back in `pseudonymKeys`.',
  );
}
