import { join } from 'node:path';
import axe from 'axe-core';
import type { Locator, Page } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { launchChromium } from '../../bench/chromium.ts';
import { PATIENCE } from '../support/server.ts';

const DESK = { width: 1440, height: 900 };
export const PHONE = { width: 375, height: 740 };

/** Markup that would show, and fetch, if it were ever taken for HTML. */
export const MARKUP = '<img src=x onerror=alert(1)><b>bold</b>';

/** A real Chromium, which is closed when the test ends. */
export async function launch() {
  const browser = await launchChromium();
  const troubles: string[] = [];
  onTestFinished(async ({ task }) => {
    const pages =
      task.result?.state === 'fail' ? browser.contexts().flatMap((context) => context.pages()) : [];
    for (const page of pages) console.error(page.url(), await page.locator('body').ariaSnapshot());
    await browser.close();
    expect(troubles, 'script errors, policy violations and outside requests').toEqual([]);
  });

  /** Opens an address as a new person, with cookies of their own. */
  return async function visit(url: string, viewport = DESK) {
    const context = await browser.newContext({
      viewport,
      hasTouch: viewport === PHONE,
      reducedMotion: 'reduce',
    });
    context.setDefaultTimeout(PATIENCE.timeout);
    const page = await context.newPage();
    page.on('pageerror', (error) => troubles.push(error.message));
    page.on('console', (message) => {
      // The browser logs each refusal by the API too, and tests cause those on purpose.
      if (message.type() === 'error' && !message.text().startsWith('Failed to load resource'))
        troubles.push(message.text());
    });
    page.on('request', (request) => {
      if (new URL(request.url()).origin !== new URL(url).origin) troubles.push(request.url());
    });
    await page.goto(url);
    return page;
  };
}

export const region = (page: Page, name: string) => page.getByRole('region', { name, exact: true });
export const item = (page: Page, name: string) => page.getByRole('listitem', { name, exact: true });
export const button = (within: Page | Locator, name: string | RegExp) =>
  within.getByRole('button', { name, exact: true });

/** Waits until what a locator finds has this text. */
export function shows(locator: Locator, text: string | RegExp) {
  return expect
    .poll(async () => (await locator.allInnerTexts()).join('\n').replaceAll(/\s+/g, ' '))
    .toMatch(text);
}

/** Fills in the open dialog's reason and confirms it. */
export async function confirm(page: Page, reason = 'Checked.') {
  const dialog = page.getByRole('dialog');
  await dialog.getByLabel('Reason').fill(reason);
  await dialog.getByRole('button').last().click();
  await dialog.waitFor({ state: 'detached' });
}

export async function decide(page: Page, step: string, decision: string) {
  await button(item(page, step), decision).click();
  await confirm(page);
}

/**
 * Holds the page as it stands to axe and to its screen's width: wide and at 375 px, light and dark.
 * With SCREENSHOTS set to a folder, it leaves a picture of each there.
 */
export async function inspect(page: Page, name: string) {
  const own = page.viewportSize() ?? DESK;
  await page.evaluate(axe.source);
  for (const [size, viewport] of Object.entries({ desk: DESK, phone: PHONE })) {
    await page.setViewportSize(viewport);
    await page.evaluate('scrollTo(0, 0)');
    for (const colorScheme of ['dark', 'light'] as const) {
      await page.emulateMedia({ colorScheme });
      const where = `${name}-${size}-${colorScheme}`;
      const { violations } = await page.evaluate<axe.AxeResults>(
        `axe.run({ preload: false, resultTypes: ['violations'] })`,
      );
      if (process.env.SCREENSHOTS)
        await page.screenshot({
          path: join(process.env.SCREENSHOTS, `${where}.png`),
          fullPage: true,
          caret: 'initial',
        });
      const found = violations.flatMap(({ id, nodes }) =>
        nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
      );
      expect.soft(found, where).toEqual([]);
      expect.soft(await page.evaluate('document.documentElement.scrollWidth'), where).toBe(viewport.width);
    }
  }
  await page.setViewportSize(own);
}
