import { AutoScaling } from '@aws-sdk/client-auto-scaling';
import { EC2 } from '@aws-sdk/client-ec2';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { describeWith, startProgram } from '../../testing/programs.js';
import { waitFor } from '../../testing/wait.js';
import * as contract from '../contract.fixture.js';
import { driversIn, failureOf, shopOf, signal, standIn, target, targetOf } from '../drivers.fixture.js';
import { freePort } from '../free-port.js';

// The test's own clients are made before a driver is loaded.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

const region = 'eu-west-1';
const ImageId = 'ami-12c6146b';

describeWith(['moto_server'], 'AWS, as moto plays it', () => {
  let moto, endpoint, ec2, groups;
  const poolOf = (group, more) =>
    driversIn('/', { services: { shop: { pool: { driver: 'aws-auto-scaling', region, endpoint, group, ...more } } } });
  const describeGroup = async (name) =>
    (await groups.describeAutoScalingGroups({ AutoScalingGroupNames: [name] })).AutoScalingGroups[0];
  const createGroup = (AutoScalingGroupName, more) =>
    groups.createAutoScalingGroup({
      AutoScalingGroupName,
      LaunchTemplate: { LaunchTemplateName: 'app', Version: '1' },
      AvailabilityZones: [`${region}a`],
      MinSize: 1,
      MaxSize: 6,
      ...more,
    });

  beforeAll(async () => {
    const port = await freePort();
    endpoint = `http://127.0.0.1:${port}`;
    const env = { ...process.env, MOTO_EC2_LOAD_DEFAULT_AMIS: 'false' };
    moto = startProgram('moto_server', ['-H', '127.0.0.1', '-p', String(port)], { env });
    [ec2, groups] = [new EC2({ region, endpoint }), new AutoScaling({ region, endpoint })];
    await waitFor('moto', () => moto.output().includes('Running on'), 150_000);
    await ec2.createLaunchTemplate({
      LaunchTemplateName: 'app',
      LaunchTemplateData: { ImageId, InstanceType: 't3.micro' },
    });
  });
  afterAll(() => moto.stop('SIGKILL'));

  describe('an instance', () => {
    const server = target('web1');
    const driversWith = (more) => driversIn('/', shopOf({}, { power: { driver: 'ec2', region, endpoint, ...more } }));
    const launch = async () => {
      const TagSpecifications = [{ ResourceType: 'instance', Tags: [{ Key: 'Name', Value: 'web1' }] }];
      return (
        await ec2.runInstances({ ImageId, InstanceType: 't3.micro', MinCount: 1, MaxCount: 1, TagSpecifications })
      ).Instances[0].InstanceId;
    };
    let id;
    beforeAll(async () => void (id = await launch()));
    const isOn = async () =>
      (await ec2.describeInstances({ InstanceIds: [id] })).Reservations[0].Instances[0].State.Name === 'running';

    contract.powerContract(() => ({ drivers: driversWith(), server, isOn }));
    contract.resizerContract(() => ({
      drivers: driversWith(),
      subject: { service: 'shop', server },
      wanted: { instance_type: 'm5.large' },
    }));

    test('with instance storage is stopped only if the site lets that be erased', async () => {
      const launched = await ec2.runInstances({ ImageId, InstanceType: 'i3.large', MinCount: 1, MaxCount: 1 });
      const instance = launched.Instances[0].InstanceId;
      expect((await failureOf(driversWith({ instance }).turnOff(server, signal))).message).toContain('would erase');
      expect(await driversWith({ instance }).powerState(server, signal)).toBe('on');
      await driversWith({ instance, erase_instance_storage: 'true' }).turnOff(server, signal);
      expect(await driversWith({ instance }).powerState(server, signal)).toBe('off');
    });

    test('is not guessed from a name that two have, and keeps its type while it runs', async () => {
      const instance = await launch();
      expect((await failureOf(driversWith().turnOff(server, signal))).message).toContain(
        'there are 2 instances named web1',
      );
      const resize = driversWith({ instance }).reconfigure(
        { service: 'shop', server },
        { instance_type: 'm5.large' },
        signal,
      );
      expect((await failureOf(resize)).message).toContain('turn it off first');
    });
  });

  contract.poolContract(async () => {
    await createGroup('render');
    const names = async () => (await describeGroup('render')).Instances.map(({ InstanceId }) => InstanceId);
    return { restart: () => poolOf('render'), service: 'shop', names };
  });

  test('a member has its address and zone; the bounds and scale-in protection are kept', async () => {
    await createGroup('kept', { MinSize: 2, MaxSize: 3 });
    const drivers = poolOf('kept');
    const [member] = (await drivers.pool('shop', signal)).members;
    const remove = () => failureOf(drivers.deprovision('shop', [targetOf(member)], 'k', signal));
    expect(member).toMatchObject({ address: expect.stringMatching(/^\d+\./), labels: { zone: `${region}a` } });
    expect((await failureOf(drivers.provision('shop', 2, 'k', signal))).message).toContain('maximum of 3');
    expect((await remove()).message).toContain('minimum is 2');
    await groups.setInstanceProtection({
      AutoScalingGroupName: 'kept',
      InstanceIds: [member.id],
      ProtectedFromScaleIn: true,
    });
    expect(await remove()).toMatchObject({ failure: 'held' });
    const listed = driversIn('/', shopOf({}, { power: { driver: 'ec2', region, endpoint, instance: member.id } }));
    expect(await failureOf(listed.turnOff(target('web1'), signal))).toMatchObject({ failure: 'contested' });
    expect((await failureOf(poolOf('absent').pool('shop', signal))).message).toContain('there is no group "absent"');
  });

  test.each([1, 2, 3])(
    'dying after write %i of a growth, and trying again, makes exactly one new server',
    async (fatal) => {
      const [group, worker] = [`crash${fatal}`, new AbortController()];
      await createGroup(group);
      let writes = 0;
      const { url } = await standIn(async ({ headers: { authorization, 'content-type': type }, body }) => {
        const reply = await fetch(endpoint, { method: 'POST', headers: { authorization, 'content-type': type }, body });
        if (!body.includes('Action=Describe') && ++writes === fatal) worker.abort();
        return [reply.status, await reply.text()];
      });
      expect(await failureOf(poolOf(group, { endpoint: url }).provision('shop', 1, 'step', worker.signal))).toBe(
        worker.signal.reason,
      );
      await poolOf(group).provision('shop', 1, 'step', signal);
      expect((await describeGroup(group)).Instances).toHaveLength(2);
    },
  );

  describe('with a scaling policy', () => {
    beforeAll(async () => {
      await createGroup('scaled');
      await groups.putScalingPolicy({
        AutoScalingGroupName: 'scaled',
        PolicyName: 'cpu',
        AdjustmentType: 'ChangeInCapacity',
        ScalingAdjustment: 1,
      });
    });

    contract.floorContract(() => ({
      restart: () => poolOf('scaled', { manage: 'floor' }),
      service: 'shop',
      floor: async () => (await describeGroup('scaled')).MinSize,
    }));

    test('the size is left to it', async () => {
      const message = expect.stringContaining('the scaling policy "cpu" sets this pool\'s size; write "manage: floor"');
      expect(await failureOf(poolOf('scaled').provision('shop', 1, 'k', signal))).toMatchObject({
        failure: 'contested',
        message,
      });
    });
  });
});
