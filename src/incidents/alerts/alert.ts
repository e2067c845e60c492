import type { z } from 'zod';

/** One firing alert, whoever sent it. */
export interface Alert {
  /** The same each time that this alert is sent, and different when it fires anew. */
  episode: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
  /** Its labels are a whole payload, so only those that a trigger names may be stored. */
  isPayload?: boolean;
}

export interface AlertSource {
  /** Gives the alerts that are firing. A resolved alert closes and resumes nothing, so it is left out. */
  Body: z.ZodType<Alert[]>;
  /** Whether the request carries this secret's signature of its body. */
  isSigned?(secret: string, body: Buffer, header: (name: string) => string | undefined): boolean;
}
