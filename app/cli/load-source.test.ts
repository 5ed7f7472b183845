import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../execute/free-port.js';
import { probePrometheus } from '../../monitor/prometheus/probe.js';
import { trialOn } from '../../scenarios/backtest/load-source.js';
import { MINUTE, shopSite } from '../../scenarios/backtest/trial.fixture.js';
import { scratchFolder } from '../../testing/files.js';
import { describeWith, startProgram } from '../../testing/programs.js';
import { waitFor } from '../../testing/wait.js';
import { wholeSite } from '../../workflows/loop/loop.fixture.js';
import { withLoadSource } from './load-source.js';

describeWith(['prometheus', 'promtool'], 'load from Prometheus', () => {
  test("is the sum over a service's servers, minute by minute, and shows what one of them carries", async () => {
    const from = Math.floor(Date.now() / MINUTE - 60) * MINUTE;
    const lines = ['web01', 'web02'].flatMap((server) =>
      Array.from(
        { length: 30 },
        (_, minute) => `sessions{instance="${server}:80"} ${100 + minute} ${(from + minute * MINUTE) / 1000}\n`,
      ),
    );
    // 5% when idle and 0.25% a session come to 85% at 320 sessions.
    lines.push(
      ...lines.map((line) =>
        line.replace(/^sessions(\S+) (\d+)/, (_, labels, load) => `busy${labels} ${5 + load / 4}`),
      ),
    );
    const cwd = scratchFolder({ 'past.txt': `${lines.join('')}# EOF\n`, 'empty.yml': '{}' });
    await execa('promtool', ['tsdb', 'create-blocks-from', 'openmetrics', 'past.txt', 'data'], { cwd });
    const address = `127.0.0.1:${await freePort()}`;
    const prometheus = startProgram(
      'prometheus',
      ['--config.file=empty.yml', '--storage.tsdb.path=data', `--web.listen-address=${address}`],
      {
        cwd,
      },
    );
    onTestFinished(() => prometheus.stop());
    await waitFor('Prometheus', async () => (await fetch(`http://${address}/-/ready`)).ok);

    const site = shopSite({
      service: `metrics: { prometheus: "http://${address}", transactions: sum by (instance) (sessions) }`,
    });
    const options = { prometheus: true, from, to: from + 30 * MINUTE };
    const { demand } = await withLoadSource(site, options, 1, (source) => trialOn(site, 'shop', source, {}));
    expect(demand.start).toBe(from);
    expect([...demand.loads]).toEqual(Array.from({ length: 30 }, (_, minute) => 200 + 2 * minute));

    const undesigned = wholeSite(`
services: { shop: { metrics: { prometheus: "http://${address}", transactions: { gauge: sessions }, cpu: { gauge: busy } } } }
servers: { "web[01-02]": { service: shop } }`);
    const trial = await withLoadSource(undesigned, options, 1, (source) => trialOn(undesigned, 'shop', source, {}));
    expect(trial.capacityPerServer).toBeCloseTo(320);
    expect(await probePrometheus(undesigned)).toMatchObject([
      { subject: 'transactions of shop', result: 'failed' },
      { subject: 'cpu of shop', result: 'failed' },
    ]);
  });
});
