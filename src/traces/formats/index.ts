import { firebreak } from './firebreak.ts';
import type { TraceFormat } from './format.ts';
import { langfuse } from './langfuse.ts';
import { langsmith } from './langsmith.ts';
import { otlp } from './otlp.ts';
import { transcript } from './transcript.ts';

export const FORMATS: readonly TraceFormat[] = [firebreak, otlp, langfuse, langsmith, transcript];
