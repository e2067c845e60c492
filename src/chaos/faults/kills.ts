import { type Fault, When } from './fault.ts';

function kill(wipeEmptyDir: boolean, story: string): Fault {
  return {
    variantsAt(site) {
      if (site === 'end') return [{}];
      return site === 'write' ? When.options.map((when) => ({ when })) : [{ when: 'before-commit' }];
    },
    inject({ when, handle, killPod }) {
      if (when === 'after-commit') handle();
      killPod({ wipeEmptyDir });
      return { kind: 'hold' };
    },
    story,
  };
}

export const containerRestart = kill(false, 'container restarted');
export const podReplace = kill(true, 'pod replaced');
