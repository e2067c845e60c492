import { haltSuite } from './suite.ts';

haltSuite(async () => undefined);
