import { readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { scratchFolder } from '../../testing/files.js';
import * as contract from '../contract.fixture.js';
import { driversIn, failureOf, linesOf, shopOf, signal, target } from '../drivers.fixture.js';

const web1 = target('web1');
const scripts = { 'put.sh': '#!/bin/sh\necho "$2" >"$1"\n', 'members/.keep': '' };
const put = (file, value) => ['./put.sh', file, value];
const powerFrom = (status, more) => ({
  power: { driver: 'command', status, turn_on: put('{server}', 'on'), turn_off: put('{server}', 'off'), ...more },
});

describe('the contract', () => {
  contract.powerContract(() => {
    const folder = scratchFolder({ ...scripts, web1: 'ON\r\n' });
    const drivers = driversIn(folder, shopOf({}, powerFrom(['cat', '{server}'])));
    return { drivers, server: web1, isOn: () => linesOf(folder, 'web1')[0] === 'on' };
  });

  const balanced = () => {
    const folder = scratchFolder({ ...scripts, web1: 'joined 3', web2: 'joined' });
    const balancer = {
      driver: 'command',
      status: ['cat', '{server}'],
      join: put('{server}', 'joined'),
      drain: put('{server}', 'drained'),
    };
    return {
      drivers: driversIn(folder, shopOf({ balancers: [balancer] }, {}, 'web[1-2]')),
      server: web1,
      other: target('web2'),
      isAdmitted: ({ name }) => linesOf(folder, name)[0].startsWith('joined'),
      setMaintenance: (isOn) => writeFileSync(path.join(folder, 'web1'), isOn ? 'maintenance' : 'joined'),
    };
  };
  contract.balancerContract(balanced);
  contract.maintenanceContract(balanced);

  contract.poolContract(() => {
    const folder = scratchFolder(scripts);
    const pool = {
      driver: 'command',
      list: ['ls', 'members'],
      create: ['touch', 'members/{server}'],
      delete: ['rm', 'members/{id}'],
    };
    return {
      restart: () => driversIn(folder, { services: { shop: { pool } } }),
      service: 'shop',
      names: () => readdirSync(path.join(folder, 'members')).filter((name) => name !== '.keep'),
    };
  });

  contract.resizerContract(() => {
    const folder = scratchFolder({ ...scripts, 'web1.memory': '4 GiB', 'web1.mode': '010' });
    const resizer = { get: ['cat', '{server}.{setting}'], set: put('{server}.{setting}', '{value}') };
    return {
      drivers: driversIn(folder, shopOf({ resizer })),
      subject: { service: 'shop', server: web1 },
      wanted: { memory: 6e9, mode: 'fast' },
    };
  });
});

test('a status that is neither on nor off is an error, never off', async () => {
  const stateFrom = (status) =>
    failureOf(driversIn(scratchFolder(), shopOf({}, powerFrom(status))).powerState(web1, signal));
  expect((await stateFrom(['true'])).message).toBe(
    'command power of web1: "status" printed ""; it must print on or off',
  );
  expect(await stateFrom(['sh', '-c', 'echo off; exit 1'])).toMatchObject({ failure: 'unavailable' });
  expect((await stateFrom(['./absent.sh'])).message).toContain('the program ./absent.sh was not found');
});

test('the probe gives the metered watts, and finds a missing program without running any', async () => {
  const site = shopOf({}, powerFrom(['echo', 'on'], { watts: ['echo', '212.5 W'] }));
  expect(await driversIn(scratchFolder(scripts), site).probe()).toEqual([
    { subject: 'power of web1', driver: 'command', result: 'ok', detail: 'on, 212.5 W' },
  ]);
  expect(await driversIn(scratchFolder(), site).probe()).toMatchObject([
    { result: 'failed', detail: expect.stringContaining('./put.sh') },
  ]);
});

test('a pool that fails after creating its first member ends with exactly as many as were asked for', async () => {
  const folder = scratchFolder({
    'create.sh': '#!/bin/sh\necho "$1 pending" >>members\n[ -e failed ] || { touch failed; exit 1; }\n',
    members: '',
  });
  const site = {
    services: {
      shop: {
        pool: { driver: 'command', list: ['cat', 'members'], create: ['./create.sh', '{server}'], delete: ['true'] },
      },
    },
  };
  await failureOf(driversIn(folder, site).provision('shop', 2, 'step', signal));
  await driversIn(folder, site).provision('shop', 2, 'step', signal);
  expect(await driversIn(folder, site).pool('shop', signal)).toMatchObject({
    desired: 2,
    members: [{ phase: 'pending' }, { phase: 'pending' }],
  });
});

test('a pool may list its members as JSON, and a bad list is refused', async () => {
  const listed = (text) => {
    const pool = { driver: 'command', list: ['cat', 'members'], create: ['true'], delete: ['true'] };
    return driversIn(scratchFolder({ members: text }), { services: { shop: { pool } } }).pool('shop', signal);
  };
  const member = { name: 'a', id: '7', phase: 'leaving', address: '10.0.0.1' };
  expect(await listed(JSON.stringify([{ ...member, id: 7 }]))).toEqual({ desired: 0, members: [member] });
  expect((await listed('{"name":"a"}\r\n{"name":"b"}\r\n')).desired).toBe(2);
  expect((await failureOf(listed('a ready\nb running'))).message).toContain('member 2, phase');
});
