import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../execute/free-port.js';
import { program } from '../testing/cli.js';
import { describeWith, startProgram } from '../testing/programs.js';
import { waitFor } from '../testing/wait.js';
import { launchBrowser, openTab } from './browser.fixture.js';

describeWith(['chromium'], 'the demo', () => {
  test(
    'load rises, a person approves, a new server answers; load falls, and a drain fails no request',
    { timeout: 400_000 },
    async () => {
      const demo = startProgram(process.execPath, [program, 'demo', '--port', String(await freePort())]);
      onTestFinished(() => demo.stop('SIGINT'));
      const browser = await launchBrowser();
      onTestFinished(() => browser.close());
      const [, url, token] = await waitFor(
        'the sign-in link',
        () => /(http:\S+)\/sign-in#token=(\S+)/.exec(demo.output()),
        150_000,
      );
      const { page, see, button, card, problems } = await openTab(browser, { url, token });
      const traffic = async () => (await page.request.get('/api/v1/demo')).json();
      const joined = ({ servers }) => servers.filter(({ state }) => state === 'joined').map(({ name }) => name);

      async function approve(summary) {
        await card('What to approve').getByRole('link', { name: summary }).click();
        await button('Approve').click();
        await button('Approve the plan').click();
        await see('Succeeded');
        await page.getByRole('link', { name: 'Overview' }).click();
      }

      await button('Load rises').click();
      await see('Shortage', card('What is wrong'));
      await see('Awaiting approval', card('What to approve'));
      const before = await traffic();
      expect(joined(before)).toEqual(['web1', 'web2']);
      expect(before.servers.find(({ name }) => name === 'web3').answered).toBe(0);

      await approve(/Turn on web3/);
      await waitFor(
        'web3 to answer',
        async () => (await traffic()).servers.find(({ name }) => name === 'web3').answered > 20,
      );
      const grown = joined(await traffic());

      await button('Load falls').click();
      await approve(/turn off/i);
      const after = await traffic();
      expect(joined(after).length).toBeLessThan(grown.length);
      const { items: servers } = await (await page.request.get('/api/v1/servers?power=on')).json();
      expect(servers.map(({ name }) => name)).toEqual(joined(after));
      expect(after.sent).toBeGreaterThan(before.sent);
      expect(after.failed).toBe(0);
      expect(problems).toEqual([]);
    },
  );
});
