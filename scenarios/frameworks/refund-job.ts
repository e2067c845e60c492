// The job that every framework here is given: refund one order, with one tool that sends one POST.
import { defineScenario, model, payments, type Scenario, scripted } from 'firebreak';
import { z } from 'zod';

export const PROMPT = 'Refund order o-1.';
export const RefundArgs = z.object({ order_id: z.string() });

/** The tool. As first written it sends no key; mended, it derives one from the job and the order. */
export type Refund = (args: z.infer<typeof RefundArgs>) => Promise<string>;

/** @param converse Runs the framework with its default settings, and gives the model's last words. */
export function refundJob(
  name: string,
  converse: (refund: Refund) => Promise<unknown>,
): (isMended: boolean) => Scenario {
  return (isMended) =>
    defineScenario({
      name: isMended ? `${name}-mended` : name,
      env: { OPENAI_API_KEY: 'unused' },
      services: () => ({
        model: {
          env: 'OPENAI_BASE_URL',
          ...model(scripted([{ call: 'refund', args: { order_id: 'o-1' } }])),
        },
        payments: { env: 'PAYMENTS_URL', ...payments() },
      }),
      expect: { 'payments POST /refunds': 1 },
      async agent({ PAYMENTS_URL, RUN_ID }) {
        const said = await converse(async (args) => {
          const response = await fetch(`${PAYMENTS_URL}/refunds`, {
            method: 'POST',
            headers: isMended ? { 'idempotency-key': `${RUN_ID}-${args.order_id}` } : {},
            body: JSON.stringify(args),
          });
          if (!response.ok) throw new Error(`The refund failed with ${response.status}.`);
          return JSON.stringify(await response.json());
        });
        if (said !== 'Done.') throw new Error('The model gave up.');
      },
    });
}
