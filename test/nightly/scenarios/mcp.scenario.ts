import { scenario } from '../../../scenarios/frameworks/mcp.scenario.ts';

export default scenario(true);
