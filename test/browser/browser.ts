import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import axe from 'axe-core';
import type { Browser, Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launchChromium } from '../../bench/chromium.ts';
import { PATIENCE } from '../support/server.ts';

const DESK = { width: 1440, height: 900 };
export const PHONE = { width: 375, height: 740 };

/** Markup that would show, and fetch, if it were ever taken for HTML. */
export const MARKUP = '<img src=x onerror=alert(1)><b>bold</b>';

/** One real Chromium for all the tests of a file. The result opens an address as a new person, until the test ends. */
export function sharedBrowser() {
  let browser: Browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser?.close());

  /** @param others The origins, beside that of `url`, which the page may ask. */
  return async function visit(url: string, viewport = DESK, others: string[] = []) {
    const context = await browser.newContext({
      viewport,
      hasTouch: viewport === PHONE,
      reducedMotion: 'reduce',
      // A test's TLS proxy has a certificate from a throw-away authority.
      ignoreHTTPSErrors: true,
    });
    context.setDefaultTimeout(PATIENCE.timeout);
    const page = await context.newPage();
    const troubles: string[] = [];
    onTestFinished(async ({ task }) => {
      if (task.result?.state === 'fail' && !page.isClosed())
        console.error(page.url(), await page.locator('body').ariaSnapshot());
      await context.close();
      expect(troubles, 'script errors, policy violations and outside requests').toEqual([]);
    });
    page.on('pageerror', (error) => troubles.push(error.message));
    page.on('console', (message) => {
      // The browser logs each refusal by the API too, and tests cause those on purpose.
      if (message.type() === 'error' && !message.text().startsWith('Failed to load resource'))
        troubles.push(message.text());
    });
    page.on('request', (request) => {
      if (![new URL(url).origin, ...others].includes(new URL(request.url()).origin))
        troubles.push(request.url());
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

/** Says why traces are read, which their pages ask first. */
export async function givePurpose(page: Page, purpose = 'Debugging') {
  await page.getByRole('radio', { name: new RegExp(`^${purpose}`) }).check();
  await button(page, 'Continue').click();
}

/** Presses a button, and gives the text of the file that it saves. */
export async function downloaded(press: Locator) {
  const [file] = await Promise.all([press.page().waitForEvent('download'), press.click()]);
  return readFileSync(await file.path(), 'utf8');
}

/**
 * Holds the page as it stands to axe and to its screen's width: light on a desk, and dark at 375 px.
 * With SCREENSHOTS set to a folder, it leaves a picture of each there.
 */
export async function inspect(page: Page, name: string, desk = DESK) {
  const own = page.viewportSize() ?? DESK;
  await page.evaluate(axe.source);
  for (const [size, viewport, colorScheme] of [
    ['phone', PHONE, 'dark'],
    ['desk', desk, 'light'],
  ] as const) {
    await page.setViewportSize(viewport);
    await page.evaluate('scrollTo(0, 0)');
    await page.emulateMedia({ colorScheme });
    const where = `${name}-${size}`;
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
  await page.setViewportSize(own);
}
