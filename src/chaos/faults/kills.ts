import { onceKnown, type Delivery } from '../transports/transport.ts';
import { type Fault, When } from './fault.ts';

function killing(wipeEmptyDir: boolean, story: string): Fault {
  return {
    variantsAt(site) {
      if (site === 'end') return [{}];
      return site === 'write' ? When.options.map((when) => ({ when })) : [{ when: 'before-commit' }];
    },
    inject({ when, handle, kill }) {
      const die = (): Delivery => {
        kill({ wipeEmptyDir });
        return { kind: 'hold' };
      };
      return when === 'after-commit' ? onceKnown(handle(), die) : die();
    },
    story,
  };
}

export const containerRestart = killing(false, 'container restarted');
export const podReplace = killing(true, 'pod replaced');
