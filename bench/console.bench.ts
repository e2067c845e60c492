import { createServer } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import type { Browser } from 'playwright-core';
import { loadProject } from '../src/config/project.ts';
import { openIncidents } from '../src/incidents/open.ts';
import { runbookNamed } from '../src/incidents/runbook-files.ts';
import { listen } from '../src/pods/listen.ts';
import { withScratchFolder } from '../src/pods/scratch.ts';
import { createApp } from '../src/server/app.ts';
import { signInLink } from '../src/server/console/links.ts';
import { openServices } from '../src/server/services.ts';
import { launchChromium } from './chromium.ts';
import { type Figure, median } from './figure.ts';

const ROUNDS = 5;

/** Runs in the page: the time from the start of its load until it has a row. */
const FIRST_ROW = `(async () => {
  while (!document.querySelector('[data-index="0"]')) await new Promise(requestAnimationFrame);
  return performance.now();
})()`;

/** Runs in the page: jumps through the list, and times each jump until its rows have been painted. */
const JUMPS = `(async () => {
  const list = document.querySelector('[role=rowgroup]');
  const frame = () => new Promise(requestAnimationFrame);
  const times = [];
  for (let jump = 0; jump < 20; jump++) {
    const before = list.innerText;
    const start = performance.now();
    list.scrollTop = list.scrollHeight * (jump % 2 ? 0.1 : 0.7);
    while (list.innerText === before) await frame();
    await frame();
    times.push(performance.now() - start);
  }
  return times;
})()`;

/** The Incidents page in Chromium, with 10,000 incidents beside 100. */
export async function measure(): Promise<Figure[]> {
  const browser = await launchChromium();
  try {
    const few = await timeList(browser, 100);
    const many = await timeList(browser, 10_000);
    const figure = (name: string, key: keyof typeof few): Figure => ({
      name,
      unit: 'ms',
      value: many[key],
      baseline: { name: '100 rows', value: few[key] },
    });
    return [figure('Console: open a list of 10,000', 'openMs'), figure('Console: jump in it', 'jumpMs')];
  } finally {
    await browser.close();
  }
}

function timeList(browser: Browser, rows: number): Promise<{ openMs: number; jumpMs: number }> {
  return withScratchFolder(async (folder) => {
    const services = await openServices(loadProject(folder));
    const runbook = runbookNamed(services.project, services.plugins, 'repeated-writes');
    const openings = Array.from({ length: rows }, (_, row) => ({
      runbook,
      inputs: { agent: `a${row}` },
      startedBy: 'bench',
    }));
    await openIncidents(services, openings);
    const app = createApp(services);
    const onRequest = getRequestListener((request) => app.fetch(request), { overrideGlobalObjects: false });
    const server = createServer((request, response) => void onRequest(request, response));
    const url = `http://127.0.0.1:${await listen(server, '127.0.0.1', 0)}`;

    const page = await browser.newPage();
    const firstRow = page.locator('[data-index="0"]');
    await page.goto(await signInLink(services, url, { name: 'bench', role: 'viewer' }, '/incidents'));
    await firstRow.waitFor();
    const opens: number[] = [];
    for (let round = 0; round < ROUNDS; round++) {
      await page.reload();
      opens.push(await page.evaluate<number>(FIRST_ROW));
    }
    const jumps = await page.evaluate<number[]>(JUMPS);
    await page.close();
    server.close().closeAllConnections();
    await services.close();
    return { openMs: median(opens), jumpMs: median(jumps) };
  });
}
