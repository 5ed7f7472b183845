import { chmodSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { readSiteSource } from '../knowledge/site/source.js';
import { startHeadroom } from '../testing/headroom.js';
import { describeWith } from '../testing/programs.js';
import { waitFor } from '../testing/wait.js';
import { launchBrowser, openTab, phone } from './browser.fixture.js';
import { feed, hostile, site } from './site.fixture.js';

const temporalUi = 'http://127.0.0.1:8233';

describeWith(['chromium'], 'the console, against a real Headroom', () => {
  let headroom, browser, tab, sender;
  const operationsFile = () => path.join(headroom.site, 'operations.yaml');
  const planWhere = (query) =>
    waitFor(`a plan with ${query}`, async () => (await headroom.get(`/api/v1/plans?${query}`)).items[0]);
  const tokenFor = async (role) =>
    (await headroom.call('POST', '/api/v1/tokens', { name: role, roles: [role] })).json.token;

  beforeAll(async () => {
    [headroom, browser] = await Promise.all([
      startHeadroom(site, { env: { HEADROOM_TEMPORAL_UI: temporalUi } }),
      launchBrowser(),
    ]);
    sender = feed(headroom);
    tab = await openTab(browser, headroom);
  });
  afterEach(() => expect(tab.problems.splice(0)).toEqual([]));
  afterAll(async () => {
    await sender?.stop();
    await Promise.all([browser?.close(), headroom?.stop()]);
  });

  test('an SRE sees the bottleneck, and why Headroom does nothing about it', async () => {
    const { page, see, card, button } = tab;
    expect(page.url()).toBe(`${headroom.url}/`);
    const rows = card('Services').locator('tbody tr');
    await see('Shortage', rows.first());
    await see('-20%', rows.first());
    expect(await rows.locator('a.name').allTextContents()).toEqual(['shop', 'search', 'files']);
    expect(await rows.first().textContent()).toMatch(/240 \/ 200.*2 of 4.*CPU/);
    await tab.expectAccessible();

    await rows.getByRole('link', { name: 'search' }).click();
    await see('shadow mode', card('Why Headroom is doing nothing'));
    await see(/Design\s*0.5%/, card('CPU per transaction'));
    await see(/Moving average\s*0.5%/, card('CPU per transaction'));
    await see('v7: a deploy');
    await tab.expectAccessible();

    const { x, y } = await card('Load and capacity').locator('.u-over').boundingBox();
    await page.mouse.move(x + 200, y + 20);
    await page.mouse.down();
    await page.mouse.move(x + 600, y + 20, { steps: 3 });
    await page.mouse.up();
    await page.waitForURL(/from=.*to=/);
    await button('5m').click();
    await page.getByLabel('Server', { exact: true }).fill('search1');
    await page.keyboard.press('Enter');
    await see(/search1\s*27%/, card('CPU'));
    expect(new URL(page.url()).search).toBe('?from=now-5m&server=search1');
  });

  test('the command line says the same', async () => {
    // Servers' figures are saved up to ten seconds after the services'.
    await waitFor('the figures of web1', async () => /^web1 .*%/m.test((await headroom.cli(['fleet'])).stdout));
    const [status, servers, series] = await Promise.all(
      [['status'], ['fleet', '--sort', 'cpu'], ['series', 'search', '--format', 'json']].map((args) =>
        headroom.cli(args),
      ),
    );
    expect(status.stdout.split('\n')[1]).toMatch(/^shop +live +-20% +240 +200 +2\/4 .*cpu .*shortage/);
    expect(servers.stdout.split('\n')[1]).toMatch(/^web1 +shop +serving +120 +98% /);
    expect(JSON.parse(series.stdout).at(-1)).toMatchObject({ transactions: 100, cpu_cost: 0.5, cpu_cost_design: 0.5 });
  });

  test('a dry run answers the finding that is open, and supposes none', async () => {
    const { reasons } = (await headroom.call('POST', '/api/v1/operations/grow/dry-run')).json;
    expect(reasons.join(' ')).toContain('shop has 2 servers serving');
  });

  test('hostile text in a log line, a source or a label stays text', async () => {
    const { page, see, button } = tab;
    await headroom.send('messages', [{ time: Date.now(), source: hostile, id: 'disk', level: 'error', text: hostile }]);
    await tab.go('/findings?kind=message');
    await see(hostile);
    await button('Acknowledge').click();
    await see('Acknowledged by admin');
    await button('Silence…').click();
    await page.getByLabel('Comment').fill(hostile);
    await button('Silence').click();
    await see('Silence ends');
    await page.locator('.headline').click();
    await see(`Message on ${hostile}`);
    await tab.expectAccessible();
    for (const where of ['/audit?action=finding.silenced', '/fleet?search=onerror']) {
      await tab.go(where);
      await see(hostile);
      expect(await page.locator('main img').count()).toBe(0);
    }
  });

  test('an approver reads a plan on a phone and approves it; a viewer cannot', async () => {
    const plan = await planWhere('state=awaiting-approval');
    const mobile = await openTab(browser, { url: headroom.url }, { ...phone, colorScheme: 'dark' });
    const { page, see, button, card } = mobile;
    const signIn = async (role) => {
      await page.getByLabel('Token').fill(await tokenFor(role));
      await button('Sign in').click();
    };
    await page.goto(`/plans/${plan.id}`);
    await mobile.expectAccessible();
    await signIn('viewer');
    await see('which you do not have');
    expect(await button('Approve').count()).toBe(0);
    await button('Menu').click();
    await button('Sign out').click();

    await signIn('approver');
    await see(/Expires in \d+ min/);
    await see(/Servers serving\s*2\s*becomes\s*[34]/, card('Before and after'));
    await see(/Power\s*\d+ W\s*becomes\s*\d+ W/, card('Before and after'));
    await see('Undo: Turn off', card('Steps'));
    await card('Load and capacity').locator('canvas').waitFor();
    await mobile.expectAccessible();
    expect(existsSync(path.join(headroom.site, 'web3.on'))).toBe(false);

    await button('Approve').tap();
    await button('Approve the plan').tap();
    await see('Succeeded');
    await see(/^Done/, card('Steps'));
    expect(existsSync(path.join(headroom.site, 'web3.on'))).toBe(true);
    expect((await headroom.get(`/api/v1/plans/${plan.id}`)).approvals).toMatchObject([{ by: 'approver' }]);
    expect(mobile.problems).toEqual([]);
    await page.close();
  });

  test('an admin defines an operation, tries it, runs it and rejects its plan', async () => {
    const { page, see, button, card } = tab;
    await tab.go('/operations/editor');
    await page.locator('.cm-content').click();
    await page.keyboard.press('ControlOrMeta+End');
    await page.keyboard.insertText('  rest:\n    evnt: manual\n    actions: [{ turn-off: files2 }]\n');
    await see('did you mean "event"', card('Check'));
    expect(await page.locator('.cm-lintRange-error').allTextContents()).toContain('evnt');
    await tab.expectAccessible();
    await page.locator('.cm-lintRange-error', { hasText: 'evnt' }).dblclick();
    await page.keyboard.type('eve');
    await page.getByRole('option', { name: 'event', exact: true }).click();
    await page.keyboard.press('Delete');
    await page.keyboard.press('Delete');
    await button(/Tell the owners/).click();
    await see('The site loads with this text');

    await button('Review changes…').click();
    await see('+    event: manual');
    await page.getByLabel('Reason').fill('rest a file server');
    await button('Save and apply').click();
    await see('Saved.');
    expect(readFileSync(operationsFile(), 'utf8')).toContain('# Agreed with the shop team.');
    expect((await headroom.get('/api/v1/audit?action=site.edited')).items).toMatchObject([
      { actor: 'admin', subject: 'operations.yaml', reason: 'rest a file server' },
    ]);

    await tab.go('/operations?run=rest');
    await see('Its plan would wait for approval');
    await tab.expectAccessible();
    expect((await headroom.get('/api/v1/plans?operation=rest')).items).toEqual([]);
    await button('Run now').click();
    await button('Reject').click();
    await button('Reject the plan').click();
    await planWhere('operation=rest&state=rejected');
  });

  test('a running plan shows its progress, links to Temporal, and can be cancelled', async () => {
    const { page, see, button, card } = tab;
    await tab.go('/operations?run=linger');
    await button('Run now').click();
    await see(/^Running/, card('Steps'));
    const { id } = await planWhere('operation=linger');
    expect(await page.getByRole('link', { name: 'Open in Temporal' }).getAttribute('href')).toMatch(
      new RegExp(`^${temporalUi}/namespaces/default/workflows/headroom-\\w+-${id}$`),
    );
    await button('Cancel').click();
    await button('Cancel the plan').click();
    await planWhere('operation=linger&state=cancelled');
  });

  test('a concurrent change is not overwritten, and a read-only site offers the diff', async () => {
    const { page, see, button } = tab;
    await tab.go('/operations/editor');
    await page.locator('.cm-content').click();
    await page.keyboard.press('ControlOrMeta+Home');
    await page.keyboard.insertText('# Mine.\n');
    // The edit outlives the session.
    await button('Sign out').click();
    await page.getByLabel('Token').fill(headroom.token);
    await button('Sign in').click();
    tab.problems.splice(0, Infinity, ...tab.problems.filter((problem) => !problem.includes('401')));
    await button('Review changes…').click();
    await see('+# Mine.');
    const theirs = `${readFileSync(operationsFile(), 'utf8')}# Theirs.\n`;
    writeFileSync(operationsFile(), theirs);
    await button('Save and apply').click();
    await see('has changed since you read it');
    expect(tab.problems.splice(0)).toEqual([expect.stringContaining('409')]);
    expect(readFileSync(operationsFile(), 'utf8')).toBe(theirs);

    chmodSync(operationsFile(), 0o444);
    await button('Close').click();
    await button('Compare mine with theirs').click();
    await see('may not write to operations.yaml');
    const [download] = await Promise.all([page.waitForEvent('download'), button('Download the diff').click()]);
    expect(readFileSync(await download.path(), 'utf8')).toMatch(/\+\+\+ b\/operations.yaml[^]*\+# Mine.[^]*-# Theirs./);
    await button('Close').click();
    await button('Discard').click();
    chmodSync(operationsFile(), 0o644);
  });

  test('the command line edits the site under the same check', async () => {
    await waitFor(
      'the last change to load',
      async () => (await headroom.get('/api/v1/health')).site.revision === readSiteSource(headroom.site).revision,
    );
    const shown = await headroom.cli(['site', 'show', 'operations.yaml']);
    const edited = path.join(headroom.data, 'edited.yaml');
    writeFileSync(edited, `${shown.stdout}\n# From a terminal.\n`);
    const save = ['site', 'save', 'operations.yaml', edited, '--revision', shown.stderr.split(' ')[1]];
    expect((await headroom.cli(save)).exitCode).toBe(0);
    expect(readFileSync(operationsFile(), 'utf8')).toContain('# From a terminal.');
    expect(await headroom.cli(save)).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('has changed since'),
    });
  });

  test('a freeze is set from the keyboard, shown on other pages, and lifted', async () => {
    const { page, see, button } = tab;
    await tab.go('/plans');
    await page.keyboard.type('gh');
    await button('Freeze…').press('Enter');
    await page.getByLabel('Reason').fill('a release');
    await page.keyboard.press('Enter');
    await see('Every service is frozen: a release');
    await page.keyboard.press('/');
    await page.getByRole('combobox').fill('shop');
    await page.getByRole('option', { name: 'shop' }).waitFor();
    await page.keyboard.press('Enter');
    await see('admin has frozen changes: a release');
    await page.getByRole('link', { name: 'See why, or lift the freeze' }).click();
    await button('Lift').click();
    await button('Lift').waitFor({ state: 'detached' });
  });

  test('a query is tried on live data, with its faults placed', async () => {
    const { page, see, card } = tab;
    const retype = async (text) => {
      await page.locator('.cm-content').press('ControlOrMeta+a');
      await page.keyboard.insertText(text);
    };
    await tab.go('/queries/editor');
    await retype('REGISTER QUERY hot SELECT server, MAX(cpuu) AS peak FROM samples [RANGE 1 MINUTE] GROUP BY server;');
    await see('did you mean "cpu"');
    await retype(
      'REGISTER QUERY hot SELECT server, MAX(cpu) AS peak FROM samples [RANGE 1 MINUTE] WHERE cpu > 90 GROUP BY server;',
    );
    await see('web2', card('hot'));
    expect((await card('hot').locator('tbody tr').allInnerTexts()).sort()).toEqual(['web1\t98', 'web2\t98']);
    await tab.expectAccessible();
  });

  test.each([
    ['/plans', 'Succeeded'],
    ['/fleet', 'search2'],
    ['/fleet/services', 'An arrow points'],
    ['/fleet/drift', /Nothing has drifted|Difference/],
    ['/operations/calendar', '06:00 morning'],
    ['/queries', 'Rows in / s'],
    ['/queries/rules', '{ match: { id: disk } }'],
    ['/incidents', 'No incident is marked'],
    ['/backtest', 'Choose a service to replay'],
    ['/energy', 'Server-hours off'],
    ['/audit', 'plan.approved'],
    ['/tokens', 'approver'],
    ['/nodes', '1 of 1'],
  ])('%s shows %s, accessibly', async (where, text) => {
    await tab.go(where);
    await tab.see(text, tab.page.locator('main'));
    await tab.expectAccessible();
  });

  test('times follow the chosen zone', async () => {
    const tokyo = await openTab(browser, headroom, { timezoneId: 'Asia/Tokyo' });
    await tokyo.go('/operations/calendar');
    await tokyo.see('15:00 morning');
    await tokyo.button('Local').click();
    await tokyo.see('06:00 morning');
    await tokyo.page.close();
  });

  test('a page keeps its figures, and says that they are stale, while Headroom cannot be reached', async () => {
    const { page, see } = tab;
    await tab.go('/');
    await page.context().setOffline(true);
    await see('This page is not up to date');
    await see('search', tab.card('Services'));
    await page.context().setOffline(false);
    await page.getByText('This page is not up to date').waitFor({ state: 'detached' });
    expect(tab.problems.splice(0).filter((problem) => !problem.includes('ERR_INTERNET_DISCONNECTED'))).toEqual([]);
  });
});
