import { z } from 'zod';
import { Name } from '../names.ts';
import { Sensitivity } from '../policy/policy.ts';
import { Url } from './fields.ts';
import { Secret } from './secrets.ts';

/** Where a case came from. Only `random` says anything about traffic. */
export const Slice = z.enum(['random', 'complaint', 'attack']);
export type Slice = z.infer<typeof Slice>;

const Share = z.number().min(0).max(1);

/** What one slice must reach. */
export const Gate = z.strictObject({
  minPassRate: Share.optional(),
  /** For the lower end of the pass rate's 95% Wilson interval. */
  minLowerBound: Share.optional(),
  /** How many cases may fail that passed in the earlier run. */
  maxRegressions: z.int().min(0).optional(),
  minCases: z.int().min(0).default(1),
});
export type Gate = z.infer<typeof Gate>;

export const Judge = z.strictObject({
  /** An OpenAI-compatible address, such as `https://api.openai.com/v1`. */
  url: Url,
  apiKey: Secret.optional(),
  model: z.string().min(1),
  prompt: z.string().min(1),
  minKappa: Share.default(0.6),
  maxFalsePassRate: Share.default(0.1),
  minItems: z.int().min(1).default(30),
});
export type Judge = z.infer<typeof Judge>;

export const DatasetsConfig = z.strictObject({
  /** A case above this class is pinned by its digest alone, and stays in the store. */
  maxSensitivityInGit: Sensitivity.default('internal'),
  gates: z
    .strictObject({ random: Gate.optional(), complaint: Gate.optional(), attack: Gate.optional() })
    .default({}),
  judges: z.record(Name, Judge).default({}),
});
export type DatasetsConfig = z.infer<typeof DatasetsConfig>;
