import { scenario } from '../../../scenarios/frameworks/stripe.scenario.ts';

export default scenario(true);
