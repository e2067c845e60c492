import { shippedPlugins } from '../../src/builtins/index.ts';
import { Config } from '../../src/config/config.ts';
import { partOf } from '../../src/plugin/action.ts';

const shipped = shippedPlugins({ root: '.', config: Config.parse({}) });

/** A step of a shipped action, as an incident's view names it. */
export const stepOf = (action: string) => ({ id: action, action, part: partOf(shipped.action(action)) });
