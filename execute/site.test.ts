import { expect, test } from 'vitest';
import { exampleSite } from '../testing/files.js';
import { loadSite } from '../workflows/loop/site.js';
import { shopOf, siteIn } from './drivers.fixture.js';

test('the example sites name their drivers', () => {
  expect(loadSite(exampleSite('bare-metal')).servers.get('web60').power).toMatchObject({
    driver: 'redfish',
    password: { env: 'BMC_PASSWORD' },
  });
  expect(loadSite(exampleSite('elastic')).services.get('api').pool).toMatchObject({
    manage: 'floor',
    server: { boot: 40_000 },
  });
  expect(loadSite(exampleSite('loop')).servers.get('web1').power.turn_on).toEqual(['./power.sh', 'on', '{server}']);
});

const login = { user: 'u', password: { env: 'P' } };
const powered = (power, labels) => shopOf({}, { power, labels }, 'web[1-2]');
const balanced = (balancer) =>
  shopOf({ balancers: [{ driver: 'haproxy', address: 'lb:9999', backend: 'b', ...balancer }] }, {}, 'web[1-2]');
const mail = (more) => ({ notifiers: { m: { driver: 'mail', host: 'h', from: 'a@b', to: 'c@d', ...more } } });

test.each([
  [powered({ driver: 'redfsh' }), 'did you mean "redfish"?'],
  [powered({ driver: 'ipmi', host: '{server}', user: 'u', password: 'plain' }), 'a secret is not written in the site'],
  [powered({ driver: 'ipmi', host: 'bmc1', ...login }), 'web1 and web2 would switch the same device'],
  [
    powered({ driver: 'ipmi', host: '{labels.bmc}', ...login }, { bmc: 'bmc1' }),
    'web1 and web2 would switch the same device',
  ],
  [powered({ driver: 'ipmi', host: '{service}-bmc', ...login }), 'would switch the same device'],
  [powered({ driver: 'ipmi', host: '{sever}-bmc', ...login }), 'no placeholder {sever}; did you mean "server"?'],
  [powered({ driver: 'ipmi', host: '{labels.bmc}', ...login }), 'web1 has no label "bmc"'],
  [powered({ driver: 'redfish', url: 'http://{server}', ...login }), 'would send the password in the clear'],
  [powered({ driver: 'redfish', url: '{server}', ...login }), 'is not a URL'],
  [
    powered({ driver: 'redfish', url: 'https://{server}', fingerprint: 'AB:CD', ...login }),
    'not a SHA-256 fingerprint',
  ],
  [powered({ driver: 'process', command: 'node app.js' }), 'a command is a list of arguments'],
  [shopOf({}, { power: { driver: 'wake-on-lan', mac: '02:00', broadcast: '127.0.0.1' } }), 'is not a MAC address'],
  [balanced({ address: 'lb' }), 'write host:port, or the path of a socket'],
  [balanced({ address: '{address}:9999' }), 'the same for the whole service'],
  [balanced({ server: 'web1' }), 'this names one server for all'],
  [shopOf({ ready: { tcp: '8080' } }), 'write it like "{address}:8080"'],
  [shopOf({ restart: { shh: ['x'] } }), 'did you mean "ssh"?'],
  [mail({ user: 'u' }), 'give both or neither'],
  [mail({ ...login, tls: 'none' }), 'would send the password in the clear'],
])('%j is refused: %s', (site, fault) => {
  expect(() => siteIn('/', site)).toThrow(fault);
});

test("another program's braces are left alone", () => {
  const command = ['sh', '-c', 'echo ${server} %{http_code} {.status.phase} | awk "{print}" {} {exit} {next}'];
  expect(siteIn('/', shopOf({ restart: { command } })).services.get('shop').restart).toEqual({ command });
});
