import { readFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { batchFromRows } from '../analyze/cql/batch.js';
import { addDerivedRows } from '../knowledge/history/writer.js';
import { serviceStream } from '../knowledge/model/streams.js';
import { DAY_MS, MINUTE_MS } from '../knowledge/model/time.js';
import { recordFindings } from '../knowledge/store/findings.js';
import { startHeadroom } from '../testing/headroom.js';
import { describeWith } from '../testing/programs.js';
import { emptyStore } from '../testing/store.js';
import { launchBrowser, openTab } from './browser.fixture.js';

const site = {
  'site.yaml': `services:
  archive: { metrics: none, reserve: { servers: 0 }, design: { transactions_per_server: 100 } }
  tapes: { metrics: none }
servers:
  archive[1-2]: { service: archive }
  tape[1-10]: { service: tapes }
`,
};

/** A data folder in which, yesterday, `archive` had an hour of load and a leak. */
async function folderWithPast() {
  const { db, location } = await emptyStore({ onDisk: true });
  const start = Math.floor((Date.now() - DAY_MS) / MINUTE_MS) * MINUTE_MS;
  const loads = Array.from({ length: 60 }, (_, minute) => ({
    time: start + minute * MINUTE_MS,
    service: 'archive',
    transactions: 100,
  }));
  await addDerivedRows(db, 'services', [batchFromRows(serviceStream.columns, loads)], start);
  const leak = {
    id: 'past-leak',
    kind: 'leak',
    service: 'archive',
    server: 'archive1',
    resource: 'memory',
    summary: 'Memory is leaking on archive1.',
    evidence: { growth: 600e6, seconds_left: 2400 },
  };
  await recordFindings(db, [
    { change: 'opened', finding: { ...leak, state: 'open', time: start } },
    { change: 'closed', finding: { ...leak, state: 'closed', time: start + 30 * MINUTE_MS } },
  ]);
  await db.destroy();
  return path.dirname(location.file);
}

describeWith(['chromium'], 'controls, tokens and the past, in the console', () => {
  let headroom, browser, tab;

  beforeAll(async () => {
    [headroom, browser] = await Promise.all([startHeadroom(site, { data: await folderWithPast() }), launchBrowser()]);
    tab = await openTab(browser, headroom);
  });
  afterEach(() => expect(tab.problems.splice(0)).toEqual([]));
  afterAll(() => Promise.all([browser?.close(), headroom?.stop()]));

  test('a hold is set, given as a reason, and released', async () => {
    const { page, see, button, card } = tab;
    await tab.go('/controls');
    await button('Hold…').click();
    await page.getByLabel('Service', { exact: true }).selectOption('tapes');
    await page.getByLabel('Reason').fill('a sale');
    await button('Hold').click();
    await see('tapes keeps at least 2 servers serving: a sale', card('In force'));
    expect((await headroom.get('/api/v1/services/tapes')).reasons).toContain(
      'admin holds at least 2 servers in service: a sale',
    );
    await button('Release').click();
    await see('Nothing is frozen or held');
  });

  test('servers taken together are one entry; one is given back from the fleet, and then the rest', async () => {
    const { page, see, button, card } = tab;
    const taken = async () =>
      (await headroom.get('/api/v1/controls')).items.filter(({ kind }) => kind === 'maintenance');
    await tab.go('/controls');
    await button('Take servers…').click();
    await page.getByLabel('Servers', { exact: true }).fill('tape[1-9], tape10');
    await button('Take servers').click();
    await see('tape1, tape2, tape3, tape4 and 6 more are in maintenance', card('In force'));
    await tab.go('/fleet?search=tape10');
    await button('Give back').click();
    await button('Maintenance…').waitFor();
    expect(await taken()).toHaveLength(9);
    await tab.go('/controls');
    await button('Give back').click();
    await see('Nothing is frozen or held');
    expect(await taken()).toEqual([]);
  });

  test('a new token is shown once, and works until it is revoked', async () => {
    const { page, see, button } = tab;
    await tab.go('/tokens');
    await button('New token').click();
    await page.getByRole('textbox', { name: 'Name' }).fill('wall-screen');
    await button('Make the token').click();
    const secret = await page.getByLabel('The new token').inputValue();
    const status = async () =>
      (await headroom.call('GET', '/api/v1/overview', undefined, { authorization: `Bearer ${secret}` })).status;
    expect(await status()).toBe(200);
    await button('Done').click();
    const row = page.getByRole('row', { name: 'wall-screen' });
    await row.getByRole('button', { name: 'Revoke…' }).click();
    await button('Revoke').click();
    await see('Revoked', row);
    expect(await page.content()).not.toContain(secret);
    expect(await status()).toBe(401);
  });

  test('a time too long to be written as a date is refused, and spoils no list', async () => {
    const ages = '999999999d';
    const answers = await Promise.all([
      headroom.call('POST', '/api/v1/tokens', { name: 'lasting', roles: ['viewer'], expires_in: ages }),
      headroom.call('POST', '/api/v1/findings/past-leak/silence', { for: ages }),
      headroom.call('GET', '/api/v1/tokens'),
    ]);
    expect(answers.map(({ status }) => status)).toEqual([400, 400, 200]);
  });

  test('a back-test compares the policies, follows a what-if, and can be downloaded', async () => {
    const { page, see, button, card } = tab;
    const alwaysOn = card('Policies').getByRole('row', { name: 'Always on' });
    await tab.go('/backtest');
    await page.getByLabel('Service', { exact: true }).selectOption('archive');
    await button('Replay').click();
    // Its two servers carry 200, and the load is 100 for an hour.
    await see(/^0%$/, alwaysOn.locator('td').nth(1));
    expect(await card('Policies').locator('tbody tr').count()).toBe(6);
    await card('Demand and capacity').locator('canvas').waitFor();
    await tab.expectAccessible();

    await page.getByLabel('What if load grows by').fill('300%');
    await button('Replay').click();
    await see(/^50%$/, alwaysOn.locator('td').nth(1));
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      page.getByRole('link', { name: 'CSV' }).click(),
    ]);
    expect(readFileSync(await download.path(), 'utf8')).toMatch(/^always-on,0\.5,/m);
  });

  test('a closed finding is not worded as though it were open', async () => {
    const { page, see } = tab;
    await tab.go('/findings?state=closed&kind=leak');
    await page.getByRole('link', { name: 'Leak on archive1 ended after 30 min.' }).click();
    await see('Its last report was: “Memory is leaking');
    await see('600 MB', tab.card('Last evidence'));
    expect(await page.getByText('Time left').count()).toBe(0);
  });
});
