import { defineConnector } from '../../../plugin/connector.ts';
import { LangfuseSettings } from './api.ts';
import { langfusePrompts } from './prompts.ts';
import { langfuseTraces } from './traces.ts';

export const langfuse = defineConnector({
  type: 'langfuse',
  settings: LangfuseSettings,
  prompts: langfusePrompts,
  data: langfuseTraces,
});
