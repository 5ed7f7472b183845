// What every driver must do. Each suite takes a function that gives the drivers under test, and a second view of the
// truth that does not go through them.
import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { waitFor } from '../testing/wait.js';
import { failureOf, signal, targetOf } from './drivers.fixture.js';

const aborted = AbortSignal.abort(new Error('The caller gave up.'));

async function expectHarmlessProbe(drivers, truth) {
  const before = await truth();
  const results = (await drivers.probe?.()) ?? [];
  expect(results.filter(({ result }) => result === 'failed')).toEqual([]);
  expect(await truth()).toEqual(before);
}

/** `{ drivers, server, isOn() }` */
export function powerContract(given) {
  test('power: each change is made once, and can be observed', async () => {
    const { drivers, server, isOn } = await given();
    const settlesAt = (state) => waitFor(state, async () => (await drivers.powerState(server, signal)) === state);
    await drivers.turnOff(server, signal);
    await settlesAt('off');
    for (const [method, state] of [
      ['turnOn', 'on'],
      ['turnOff', 'off'],
    ]) {
      await expect(drivers[method](server, aborted)).rejects.toBe(aborted.reason);
      expect(await drivers[method](server, signal)).toBe('changed');
      await settlesAt(state);
      expect(await drivers[method](server, signal)).toBe('unchanged');
      await waitFor(`the truth to be ${state}`, async () => (await isOn()) === (state === 'on'));
      await expectHarmlessProbe(drivers, isOn);
    }
  });
}

/** `{ drivers, server, other, isAdmitted(server), setMaintenance?(isOn) }`; both servers start joined. */
export function balancerContract(given) {
  const until = (drivers, method, server, state) =>
    waitFor(state, async () => (await drivers[method](server, signal)).state === state);

  test('balancer: a server is drained and joined, and no other is touched', async () => {
    const { drivers, server, other, isAdmitted } = await given();
    const states = async () => [...(await drivers.traffic([server, other], signal)).values()].map(({ state }) => state);
    await expect(drivers.drain(server, aborted)).rejects.toBe(aborted.reason);
    await expectHarmlessProbe(drivers, states);
    expect(await states()).toEqual(['joined', 'joined']);

    await until(drivers, 'drain', server, 'drained');
    expect(await drivers.drain(server, signal)).toEqual({ state: 'drained', active: 0, maintenance: false });
    expect(await states()).toEqual(['drained', 'joined']);
    expect([await isAdmitted(server), await isAdmitted(other)]).toEqual([false, true]);

    await until(drivers, 'join', server, 'joined');
    expect(await drivers.join(server, signal)).toMatchObject({ state: 'joined' });
    expect(await isAdmitted(server)).toBe(true);
  });
}

export function maintenanceContract(given) {
  test("balancer: a person's maintenance survives a drain, and is never joined", async () => {
    const { drivers, server, isAdmitted, setMaintenance } = await given();
    await setMaintenance(true);
    expect(await drivers.drain(server, signal)).toMatchObject({ maintenance: true });
    expect(await failureOf(drivers.join(server, signal))).toMatchObject({ failure: 'held', retryable: false });
    expect((await drivers.traffic([server], signal)).get(server.name)).toMatchObject({ maintenance: true });
    expect(await isAdmitted(server)).toBe(false);
    await setMaintenance(false);
  });
}

/** `{ restart(), service, names() }`, where `restart` gives drivers that remember nothing. */
export function poolContract(given) {
  test('pool: a key adds members once, and the members that are named are the ones removed', async () => {
    const { restart, service, names } = await given();
    const settlesAt = (size) =>
      waitFor(`${size} ready members`, async () => {
        await names();
        const { members, desired } = await restart().pool(service, signal);
        return (
          desired === size && members.length === size && members.every(({ phase }) => phase === 'ready') && members
        );
      });
    const { desired } = await restart().pool(service, signal);
    const [first, second, third] = [randomUUID(), randomUUID(), randomUUID()];
    await expect(restart().provision(service, 2, first, aborted)).rejects.toBe(aborted.reason);
    expect(await restart().provision(service, 0, first, signal)).toBe('unchanged');
    expect(await restart().deprovision(service, [], first, signal)).toBe('unchanged');

    expect(await restart().provision(service, 2, first, signal)).toBe('changed');
    expect(await restart().provision(service, 1, second, signal)).toBe('changed');
    expect(await restart().provision(service, 2, first, signal)).toBe('unchanged');
    const members = await settlesAt(desired + 3);
    await expectHarmlessProbe(restart(), names);

    // Neither the oldest nor the newest, which a provider might choose by itself.
    const chosen = [targetOf(members[1], service)];
    expect(await restart().deprovision(service, chosen, third, signal)).toBe('changed');
    expect(await restart().deprovision(service, chosen, third, signal)).toBe('unchanged');
    await settlesAt(desired + 2);
    const kept = members.map(({ name }) => name).toSpliced(1, 1);
    expect((await names()).sort()).toEqual(kept.sort());
  });
}

/** `{ restart(), service, floor() }`, for a pool with `manage: floor`. */
export function floorContract(given) {
  test('pool: with manage: floor, only the floor moves', async () => {
    const { restart, service, floor } = await given();
    const { desired, floor: before } = await restart().pool(service, signal);
    const raised = Math.max(desired, before) + 2;
    await expect(restart().provision(service, 2, randomUUID(), signal)).rejects.toMatchObject({ failure: 'refused' });
    expect(await restart().setFloor(service, raised, signal)).toBe('changed');
    expect(await floor()).toBe(raised);

    expect(await restart().setFloor(service, 1, signal)).toBe('changed');
    expect(await restart().setFloor(service, 1, signal)).toBe('unchanged');
    expect(await floor()).toBe(1);
  });
}

/** `{ drivers, subject, wanted }` */
export function resizerContract(given) {
  test('resizer: a change is read back, made once, and undone by the values from before', async () => {
    const { drivers, subject, wanted } = await given();
    const read = () => drivers.settings(subject, Object.keys(wanted), signal);
    const before = await read();
    await expect(drivers.reconfigure(subject, wanted, aborted)).rejects.toBe(aborted.reason);
    expect(await drivers.reconfigure(subject, wanted, signal)).toBe('changed');
    expect(await read()).toEqual(wanted);
    expect(await drivers.reconfigure(subject, wanted, signal)).toBe('unchanged');
    expect(await drivers.reconfigure(subject, before, signal)).toBe('changed');
    expect(await read()).toEqual(before);
  });
}

/** `{ drivers, received() }`, for the notifier `operators`; `received` gives the text of each delivery. */
export function notifierContract(given) {
  test('notifier: a notice arrives with its title, text and link, and a probe sends none', async () => {
    const { drivers, received } = await given();
    const notice = {
      key: 'k1',
      severity: 'warning',
      title: 'Shop is short',
      text: 'Two more, größer',
      link: 'https://h.example/p/1',
    };
    await expect(drivers.notify('operators', notice, aborted)).rejects.toBe(aborted.reason);
    await expectHarmlessProbe(drivers, received);
    await drivers.notify('operators', notice, signal);
    expect(received()).toHaveLength(1);
    for (const part of [notice.title, notice.text, notice.link]) expect(received()[0]).toContain(part);
  });
}
