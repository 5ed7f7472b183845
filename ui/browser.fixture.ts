import { createRequire } from 'node:module';
import { readFileSync } from 'node:fs';
import { chromium } from 'playwright-core';
import { expect } from 'vitest';
import { findProgram } from '../testing/programs.js';

const axeSource = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');

export const phone = { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true };

export const launchBrowser = () => chromium.launch({ executablePath: findProgram('chromium') });

/** A tab that notes every error of the console, and every request that leaves Headroom. */
export async function openTab(browser, { url, token }, options = {}) {
  const page = await browser.newPage({
    baseURL: url,
    viewport: { width: 1360, height: 860 },
    reducedMotion: 'reduce',
    ...options,
  });
  page.setDefaultTimeout(90_000);
  const problems = [];
  page.on(
    'console',
    (message) => message.type() === 'error' && problems.push(`${message.text()} (${message.location().url})`),
  );
  page.on('pageerror', (error) => problems.push(error.stack));
  page.on('request', (request) => new URL(request.url()).origin === url || problems.push(`Loaded ${request.url()}`));
  await page.goto(token ? `/sign-in#token=${token}` : '/');
  await page.locator('h1').waitFor();

  const settled = () =>
    page.waitForFunction(() => document.querySelector('h1') && !document.querySelector('[aria-busy]'));
  return {
    page,
    problems,
    settled,
    button: (name) => page.getByRole('button', { name, exact: typeof name === 'string' }),
    see: (text, within = page) => within.getByText(text).filter({ visible: true }).first().waitFor(),
    card: (name) => page.locator('section', { has: page.getByRole('heading', { name, exact: true }) }),

    /** Moves within the console, as its own links do. */
    async go(path) {
      await page.evaluate(
        (to) =>
          document
            .querySelector('#app')
            .__vue_app__.config.globalProperties.$router.push(to)
            .then(() => {}),
        path,
      );
      await settled();
    },

    async expectAccessible() {
      await settled();
      if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axeSource);
      const found = await page.evaluate(async () => {
        const { violations } = await window.axe.run({ resultTypes: ['violations'], preload: false });
        return {
          serious: violations
            .filter(({ impact }) => impact === 'serious' || impact === 'critical')
            .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`)),
          overflows: document.documentElement.scrollWidth > visualViewport.width + 1,
        };
      });
      expect(found, page.url()).toEqual({ serious: [], overflows: false });
    },
  };
}
