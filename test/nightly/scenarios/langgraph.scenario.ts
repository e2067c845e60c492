import { scenario } from '../../../scenarios/frameworks/langgraph.scenario.ts';

export default scenario(true);
