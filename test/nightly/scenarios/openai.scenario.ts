import { scenario } from '../../../scenarios/frameworks/openai.scenario.ts';

export default scenario(true);
