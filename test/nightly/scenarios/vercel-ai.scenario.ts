import { scenario } from '../../../scenarios/frameworks/vercel-ai.scenario.ts';

export default scenario(true);
