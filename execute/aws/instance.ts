import {
  DescribeInstancesCommand,
  DescribeInstanceTypesCommand,
  EC2Client,
  ModifyInstanceAttributeCommand,
  StartInstancesCommand,
  StopInstancesCommand,
  type Filter,
  type Instance,
} from '@aws-sdk/client-ec2';
import type { Call } from '../call.js';
import { DriverError, requireKnownSettings } from '../driver-error.js';
import type { PowerState } from '../drivers.js';
import type { Power, Resizer } from '../ports.js';
import type { Of } from '../settings/common.js';
import type { PowerSettings } from '../settings/power.js';
import { awsFailure, clientCache, type AwsSettings } from './client.js';

const ec2Client = clientCache((config) => new EC2Client(config));

const states: Readonly<Record<string, PowerState>> = {
  pending: 'starting',
  running: 'on',
  stopping: 'stopping',
  stopped: 'off',
};

/** Those that are not terminated. With a filter, a page may be empty and still have a next. */
export async function findInstances(settings: AwsSettings, call: Call, filter: Filter): Promise<Instance[]> {
  const Filters = [filter, { Name: 'instance-state-name', Values: Object.keys(states) }];
  const instances: Instance[] = [];
  let NextToken: string | undefined;
  do {
    const command = new DescribeInstancesCommand({ Filters, MaxResults: 1000, NextToken });
    const page = await ec2Client(settings, call).send(command, { abortSignal: call.signal }).catch(awsFailure);
    instances.push(...(page.Reservations ?? []).flatMap((reservation) => reservation.Instances ?? []));
    NextToken = page.NextToken;
  } while (NextToken);
  return instances;
}

export function ec2Instance(settings: Of<PowerSettings, 'ec2'>, call: Call): Power & Resizer {
  const client = ec2Client(settings, call);
  const options = { abortSignal: call.signal };

  async function find(): Promise<Instance> {
    const name = call.fill.word(settings.instance ?? '{server}');
    const isId = /^i-[\da-f]{8,}$/.test(name);
    const found = await findInstances(settings, call, { Name: isId ? 'instance-id' : 'tag:Name', Values: [name] });
    if (found.length === 1) return found[0]!;
    const fault = found.length === 0 ? 'there is no instance' : `there are ${found.length} instances`;
    throw new DriverError('refused', `${fault} ${isId ? '' : 'named '}${name}; give its id as "instance"`);
  }

  let reading: Promise<Instance> | undefined;
  const instance = (): Promise<Instance> => (reading ??= find());

  async function requireStoppable(): Promise<void> {
    const { Tags, InstanceType } = await instance();
    const group = Tags?.find(({ Key }) => Key === 'aws:autoscaling:groupName')?.Value;
    if (group !== undefined)
      throw new DriverError(
        'contested',
        `the Auto Scaling group ${group} would terminate it if it stopped; use a pool`,
      );
    if (settings.erase_instance_storage) return;
    const command = new DescribeInstanceTypesCommand({ InstanceTypes: [InstanceType!] });
    const { InstanceTypes } = await client.send(command, options).catch(awsFailure);
    if (!InstanceTypes?.[0]?.InstanceStorageSupported) return;
    const advice = 'if nothing there is worth keeping, say "erase_instance_storage: true"';
    throw new DriverError('refused', `a stop would erase the instance storage of this ${InstanceType}; ${advice}`);
  }

  return {
    state: async () => states[(await instance()).State!.Name!]!,
    async turnOn() {
      const InstanceIds = [(await instance()).InstanceId!];
      await client.send(new StartInstancesCommand({ InstanceIds }), options).catch(awsFailure);
    },
    async turnOff() {
      await requireStoppable();
      const InstanceIds = [(await instance()).InstanceId!];
      await client.send(new StopInstancesCommand({ InstanceIds }), options).catch(awsFailure);
    },
    probe: requireStoppable,

    async read(names) {
      requireKnownSettings(names, ['instance_type']);
      return { instance_type: (await instance()).InstanceType! };
    },
    async apply({ instance_type }) {
      const { InstanceId, State } = await instance();
      if (State?.Name !== 'stopped') {
        const failure = State?.Name === 'stopping' ? 'unavailable' : 'refused';
        throw new DriverError(failure, 'only a stopped instance can change its type; turn it off first');
      }
      const command = new ModifyInstanceAttributeCommand({
        InstanceId,
        InstanceType: { Value: String(instance_type) },
      });
      await client.send(command, options).catch(awsFailure);
    },
  };
}
