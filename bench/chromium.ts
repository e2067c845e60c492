import { type Browser, chromium } from 'playwright-core';
import { findProgram } from '../src/pods/programs.ts';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];
const OFF = ['background-networking', 'component-update', 'sync', 'quic', 'gpu'];

/** The Chromium that `CHROMIUM` names, or else the one on PATH, with none of its own traffic. */
export function launchChromium(): Promise<Browser> {
  const names = process.env.CHROMIUM ? [process.env.CHROMIUM] : NAMES;
  const executablePath = names.map((name) => findProgram(name, '.')).find(Boolean);
  if (!executablePath) throw new Error('Put chromium on PATH, or set CHROMIUM to its path.');
  return chromium.launch({ executablePath, args: OFF.map((feature) => `--disable-${feature}`) });
}
