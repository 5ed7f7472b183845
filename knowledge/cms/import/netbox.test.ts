import { expect, test } from 'vitest';
import { standIn } from '../../../execute/drivers.fixture.js';
import { importNetBox } from './netbox.js';

const json = { 'content-type': 'application/json' };
const device = (id, more) => ({
  id,
  name: `web${id}`,
  status: { value: 'active' },
  role: { name: 'Web server', slug: 'web' },
  site: { name: 'Tokyo', slug: 'tokyo' },
  rack: { name: 'R 7' },
  tenant: null,
  primary_ip: { address: `10.0.0.${id}/24` },
  ...more,
});

/** NetBox's list endpoints with MAX_PAGE_SIZE at 2, behind a proxy that spoils the links. */
async function startNetBox(before = () => undefined) {
  const lists = {
    '/api/dcim/devices/': [
      device(1, { oob_ip: { address: '10.9.0.1/16' } }),
      device(2, { status: { value: 'offline' } }),
      device(3, { status: { value: 'planned' } }),
      device(4, { name: null }),
      device(6, { name: 'Panel 1' }),
      device(5, { name: 'switch1', role: undefined, device_role: { slug: 'switch' } }),
    ],
    '/api/virtualization/virtual-machines/': [
      device(1, {
        name: 'vm1',
        rack: undefined,
        primary_ip: null,
        vcpus: 2.0,
        memory: 4096,
        cluster: { name: 'east' },
      }),
    ],
  };
  return standIn((request) => {
    const { pathname, searchParams: query } = new URL(request.url, 'http://netbox');
    const early = before(query, lists);
    if (early) return early;
    if (!['Token v1-token', 'Bearer nbt_key.v2-token'].includes(request.headers.authorization))
      return [403, { detail: `Invalid ${request.headers.authorization}` }, json];
    if (!lists[pathname]) return [404, '<html>'];
    const found = lists[pathname].filter(({ status }) => query.getAll('status').includes(status.value));
    const offset = Number(query.get('offset'));
    const next = offset + 2 < found.length ? `http://127.0.0.1:1${pathname}?offset=${offset + 2}` : null;
    return [200, { count: found.length, next, results: found.slice(offset, offset + 2) }, json];
  });
}

test.each(['v1-token', 'nbt_key.v2-token'])(
  'every page of devices and virtual machines is read, with %s',
  async (token) => {
    const { url } = await startNetBox();
    const { servers, notes } = await importNetBox(`${url}/api/`, { token });
    expect(servers.map(({ name, service }) => `${name} ${service}`)).toEqual([
      'web1 web',
      'web2 web',
      'switch1 switch',
      'vm1 web',
    ]);
    expect(servers[0]).toEqual({
      name: 'web1',
      service: 'web',
      address: '10.0.0.1',
      labels: { site: 'tokyo', rack: 'R 7', oob_ip: '10.9.0.1' },
    });
    expect(servers[3]).toEqual({
      name: 'vm1',
      service: 'web',
      cores: 2,
      memory: 4096e6,
      labels: { site: 'tokyo', cluster: 'east' },
    });
    expect(notes).toEqual(['Left out 2 machines with no role, or no name that a server can have: #4 and Panel 1.']);
  },
);

test('filters, roles and kinds narrow it, and a rate limit is waited out', async () => {
  let calls = 0;
  const { url } = await startNetBox(() => calls++ === 0 && [429, '', { 'retry-after': '0' }]);
  const names = async (options) =>
    (await importNetBox(url, { token: 'v1-token', ...options })).servers.map(({ name }) => name);
  expect(await names({ filters: ['status=planned'] })).toEqual(['web3']);
  expect(await names({ services: ['web'], only: 'devices' })).toEqual(['web1', 'web2']);
  await expect(names({ services: ['webs'] })).rejects.toThrow('did you mean "web"?');
});

test('a list that shifts between pages is refused, since a machine may have been skipped', async () => {
  const { url } = await startNetBox(
    (query, lists) => void (query.get('offset') === '2' && lists['/api/dcim/devices/'].shift()),
  );
  await expect(importNetBox(url, { token: 'v1-token' })).rejects.toThrow('changed while it was being read');
});

test('a wrong token or address is named, and the token is not', async () => {
  const { url } = await startNetBox();
  await expect(importNetBox(url, { token: 'old-token' })).rejects.toThrow(/Invalid Token \[secret\].*set NETBOX_TOKEN/);
  await expect(importNetBox(`${url}/other`, { token: 'v1-token' })).rejects.toThrow('answered 404');
  await expect(importNetBox((await standIn(() => [200, '<html>'])).url, {})).rejects.toThrow('check the URL');
  await expect(importNetBox('netbox', {})).rejects.toThrow('like https://');
});
