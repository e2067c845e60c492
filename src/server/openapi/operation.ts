import type { z } from 'zod';
import type { Right } from '../../roles.ts';

/** One route, as the description tells of it. */
export interface Operation {
  summary: string;
  /** What a caller must know beyond the schemas, in Markdown. */
  notes?: string;
  /** Null for a route that takes no token. */
  right: Right | null;
  /** Path parameters are plain text unless they are named here. */
  params?: Record<string, z.ZodType>;
  query?: Record<string, z.ZodType>;
  body?: z.ZodType;
  answer: z.ZodType;
  /** Those of a success. The default is 200. */
  statuses?: number[];
  /** Of the body and the answer. The default is JSON. */
  mediaTypes?: string[];
  /** A header whose signature of the body may stand in for a token. */
  signature?: string;
}

/** By method and Hono's pattern, such as `GET agents/:name`. A path with no leading slash is under /api/v1. */
export type Operations = Record<string, Operation>;
