import { expect, test } from 'vitest';
import { scratchFolder } from '../../testing/files.js';
import { describeWith } from '../../testing/programs.js';
import { execa } from 'execa';
import { powerContract } from '../contract.fixture.js';
import { driversIn, failureOf, selfSigned, shopOf, signal, standIn, target } from '../drivers.fixture.js';

const web1 = target('web1');
const SYSTEM = '/redfish/v1/Systems/Node.1';
const RESET = `${SYSTEM}/Actions/ComputerSystem.Reset`;
const link = (path) => ({ '@odata.id': path });
const problem = (Message) => ({
  error: { code: 'Base.1.8.GeneralError', message: 'See ExtendedInfo.', '@Message.ExtendedInfo': [{ Message }] },
});

/** A BMC with the resources of DMTF's Redfish schemas. */
async function startBmc(certificate, { types = ['On', 'ForceOff', 'GracefulShutdown'], action, ...changed } = {}) {
  const bmc = { state: 'On', resets: [], obeys: true };
  const resources = () => ({
    '/redfish': { v1: '/redfish/v1/' },
    '/redfish/v1': { '@odata.id': '/redfish/v1/', RedfishVersion: '1.15.0', Systems: link('/redfish/v1/Systems') },
    '/redfish/v1/Systems': { Members: [link(SYSTEM)], 'Members@odata.count': 1 },
    [SYSTEM]: {
      ...link(SYSTEM),
      Id: 'Node.1',
      PowerState: bmc.state,
      Links: { Chassis: [link('/chassis')] },
      Actions: {
        '#ComputerSystem.Reset': { target: RESET, ...(action ?? { 'ResetType@Redfish.AllowableValues': types }) },
      },
    },
    '/info': { Parameters: [{ Name: 'ResetType', AllowableValues: types }] },
    '/chassis': { Power: link('/power'), EnvironmentMetrics: link('/metrics') },
    '/power': { PowerControl: [{ PowerConsumedWatts: 344 }] },
    ...changed,
  });
  const { url, port, requests } = await standIn(({ method, url, headers, body }) => {
    const path = url.replace(/\/$/, '');
    const isOpen = ['/redfish', '/redfish/v1'].includes(path);
    if (!isOpen && headers.authorization !== `Basic ${btoa('admin:bmc-password')}`)
      return [401, problem(`Bad ${headers.authorization}`)];
    if (method === 'GET')
      return resources()[path]
        ? [200, resources()[path], { 'content-type': 'application/json' }]
        : [404, problem('Not found.')];
    const { ResetType } = JSON.parse(body);
    bmc.resets.push(ResetType);
    if (path !== RESET || headers['content-type'] !== 'application/json' || !types.includes(ResetType))
      return [400, problem('Not in the list.')];
    if (bmc.obeys) bmc.state = bmc.state === 'On' ? 'Off' : 'On';
    return [204];
  }, certificate);
  const driversWith = (more = {}, password = 'bmc-password') => {
    const power = {
      driver: 'redfish',
      url,
      user: 'admin',
      password: { file: 'password' },
      fingerprint: certificate?.fingerprint,
      ...more,
    };
    return driversIn(scratchFolder({ password }), shopOf({}, { power }));
  };
  return Object.assign(bmc, { port, requests, driversWith });
}

powerContract(async () => {
  const bmc = await startBmc();
  return { drivers: bmc.driversWith(), server: web1, isOn: () => bmc.state === 'On' };
});

test.each([undefined, { '@Redfish.ActionInfo': '/info' }])(
  'only advertised reset types are sent (%j)',
  async (action) => {
    const bmc = await startBmc(undefined, { types: ['ForceOn', 'ForceOff', 'PushPowerButton'], action });
    await bmc.driversWith().turnOff(web1, signal);
    await bmc.driversWith().turnOn(web1, signal);
    expect(bmc.resets).toEqual(['PushPowerButton', 'ForceOn']);
  },
);

test('a BMC that can only cut the power is not asked to, and the probe says so', async () => {
  const bmc = await startBmc(undefined, { types: ['On', 'ForceOff'] });
  const detail = expect.stringContaining('offers On, ForceOff, but not GracefulShutdown or PushPowerButton');
  expect(await failureOf(bmc.driversWith().turnOff(web1, signal))).toMatchObject({
    failure: 'refused',
    message: detail,
  });
  expect(await bmc.driversWith().probe()).toMatchObject([{ result: 'failed', detail }]);
  expect(bmc.resets).toEqual([]);
});

test('a BMC that accepts a shutdown and stays on is still on, and is never forced', async () => {
  const bmc = Object.assign(await startBmc(), { obeys: false });
  const drivers = bmc.driversWith();
  await drivers.turnOff(web1, signal);
  await drivers.turnOff(web1, signal);
  expect(await drivers.powerState(web1, signal)).toBe('on');
  bmc.state = 'PoweringOff';
  expect(await drivers.turnOff(web1, signal)).toBe('unchanged');
  expect(bmc.resets).toEqual(['GracefulShutdown', 'GracefulShutdown']);
});

test('watts come from EnvironmentMetrics, or else from Power', async () => {
  const wattsWith = async (resources) => (await startBmc(undefined, resources)).driversWith().watts(web1, signal);
  expect(await wattsWith({ '/metrics': { PowerWatts: { Reading: 301.5 } } })).toBe(301.5);
  expect(await wattsWith({})).toBe(344);
  const enclosure = { Power: link('/power'), Links: { ComputerSystems: [link(SYSTEM), link('/other')] } };
  expect(await wattsWith({ '/chassis': enclosure })).toBeUndefined();
  expect(await wattsWith({ '/power': { PowerControl: [{ PowerConsumedWatts: null }] } })).toBeUndefined();
});

test('of several systems none is guessed', async () => {
  const bmc = await startBmc(undefined, { '/redfish/v1/Systems': { Members: [link('/other'), link(SYSTEM)] } });
  expect((await failureOf(bmc.driversWith().turnOff(web1, signal))).message).toContain('name one with "system"');
  expect(await bmc.driversWith({ system: 'Node.1' }).powerState(web1, signal)).toBe('on');
});

test('a wrong password is tried once, and is not in the error; a link to another host is not followed', async () => {
  const other = await standIn(() => [200]);
  const bmc = await startBmc(undefined, { '/redfish/v1/Systems': { Members: [link(`${other.url}/system`)] } });
  const error = await failureOf(bmc.driversWith({}, 'wrong-password').powerState(web1, signal));
  expect(error).toMatchObject({
    failure: 'refused',
    message: expect.stringMatching(/401: check "user" and "password"$/),
  });
  expect(bmc.requests).toHaveLength(1);
  expect((await failureOf(bmc.driversWith().powerState(web1, signal))).message).toContain('links to another host');
  expect(other.requests).toEqual([]);
});

describeWith(['openssl', 'redfishtool'], 'over TLS', () => {
  test('a certificate must be pinned or have a known authority, before the password is sent', async () => {
    const certificate = selfSigned();
    const bmc = await startBmc(certificate);
    const stateWith = (trust) => bmc.driversWith(trust).powerState(web1, signal);
    expect((await failureOf(stateWith({ fingerprint: undefined }))).message).toContain(
      `fingerprint is ${certificate.fingerprint}, is not trusted`,
    );
    expect((await failureOf(stateWith({ fingerprint: 'ab'.repeat(32) }))).message).toContain('is not the pinned one');
    const misnamed = { fingerprint: undefined, ca: certificate.file, url: `https://localhost:${bmc.port}` };
    expect((await failureOf(stateWith(misnamed))).message).toContain('ERR_TLS_CERT_ALTNAME_INVALID');
    expect(bmc.requests).toEqual([]);
    expect(await stateWith({})).toBe('on');
    expect(await stateWith({ fingerprint: undefined, ca: certificate.file })).toBe('on');
  });

  test("DMTF's own client sees in the stand-in what the driver did", async () => {
    const bmc = await startBmc();
    await bmc.driversWith().turnOff(web1, signal);
    const args = `-r 127.0.0.1:${bmc.port} -S Never -u admin -p bmc-password Systems -1 -P PowerState`.split(' ');
    const { stdout } = await execa('redfishtool', args, { env: { no_proxy: '127.0.0.1' } });
    expect(JSON.parse(stdout)).toEqual({ PowerState: 'Off' });
  });
});
