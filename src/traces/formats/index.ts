import { firebreak } from './firebreak.ts';
import type { TraceFormat } from './format.ts';
import { transcript } from './transcript.ts';

export const FORMATS: readonly TraceFormat[] = [firebreak, transcript];
