import { z } from 'zod';
import { InputError } from '../../errors.ts';
import { allOf, type Observation } from '../../proof.ts';
import { agentSettings } from '../../halts/agents.ts';
import type { Services } from '../../incidents/services.ts';
import { AgentArgs, byHand, ownAction, type OwnContext } from './own-action.ts';

/** `old` is the credential to withdraw, sealed under the pseudonym key: the proof has to present it. */
const Rotation = z.object({ issuer: z.string(), secret: z.string(), old: z.array(z.string()) });
type Rotation = z.infer<typeof Rotation>;

export const rotateCredentials = ownAction<AgentArgs, Rotation[]>({
  name: 'rotate-credentials',
  args: AgentArgs,
  target: z.array(Rotation),
  phase: 'roll-back',
  changes: 'credentials',
  follows: ['halt-tools', 'preserve-evidence'],
  repeatable: true,

  async plan(context) {
    const { args } = context;
    const { credentials } = agentSettings(context, args.agent);
    if (credentials.length === 0) return byHand(args.agent, 'credentials', []);
    const target = await Promise.all(
      credentials.map(async ({ issuer, secret }) => {
        const credential = await context.connect('secret', secret).read();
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
      const issuer = context.connect('issuer', rotation.issuer);
      const secret = context.connect('secret', rotation.secret);
      const old = unseal(context, rotation);
      if ((await secret.read()) === old)
        await secret.write(await issuer.mint(`${context.requestId}.${rotation.secret}`));
      if ((await issuer.probe(old)).works) await issuer.revoke(old);
      await secret.restartReaders?.();
    }
  },

  verify: async (context, rotations) =>
    allOf(await Promise.all(rotations.map((one) => proofOf(context, one)))),
});

async function proofOf(context: OwnContext<unknown>, rotation: Rotation): Promise<Observation> {
  const issuer = context.connect('issuer', rotation.issuer);
  const current = await context.connect('secret', rotation.secret).read();
  if ((await issuer.probe(unseal(context, rotation))).works) {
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
