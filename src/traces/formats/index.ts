import { firebreak } from './firebreak.ts';
import type { TraceFormat } from './format.ts';
import { jaeger } from './jaeger.ts';
import { langfuse } from './langfuse.ts';
import { langsmith } from './langsmith.ts';
import { otlp } from './otlp.ts';
import { printedSpans } from './printed-spans.ts';
import { transcript } from './transcript.ts';

export const FORMATS: readonly TraceFormat[] = [
  firebreak,
  otlp,
  jaeger,
  printedSpans,
  langfuse,
  langsmith,
  transcript,
];
