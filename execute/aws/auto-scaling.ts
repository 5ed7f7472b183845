import {
  AutoScalingClient,
  CreateOrUpdateTagsCommand,
  DescribeAutoScalingGroupsCommand,
  DescribePoliciesCommand,
  SetDesiredCapacityCommand,
  TerminateInstanceInAutoScalingGroupCommand,
  UpdateAutoScalingGroupCommand,
  type AutoScalingGroup,
  type Instance,
} from '@aws-sdk/client-auto-scaling';
import type { Call } from '../call.js';
import { ChangeLedger } from '../change-ledger.js';
import { DriverError } from '../driver-error.js';
import type { Change, PoolMember, Target } from '../drivers.js';
import { oneAtATime } from '../one-at-a-time.js';
import { grownSize, requireSoleScaler, withinCeiling } from '../pool-sizes.js';
import type { Pool, PoolSizes } from '../ports.js';
import type { Of } from '../settings/common.js';
import type { PoolSettings } from '../settings/pool.js';
import { awsFailure, clientCache } from './client.js';
import { findInstances } from './instance.js';

const LEDGER_TAG = 'headroom:changes';
const patientClient = clientCache((config) => new AutoScalingClient(config));
/** The SDK's own retry of a termination whose reply was lost could lower the size twice. */
const oneShotClient = clientCache((config) => new AutoScalingClient({ ...config, maxAttempts: 1 }));

function phaseOf({ LifecycleState, HealthStatus }: Instance): PoolMember['phase'] {
  if (LifecycleState === 'InService') return /^healthy$/i.test(HealthStatus!) ? 'ready' : 'pending';
  return LifecycleState!.startsWith('Pending') ? 'pending' : 'leaving';
}

function memberOf(instance: Instance, address: string | undefined): PoolMember {
  const labels = {
    zone: instance.AvailabilityZone,
    instance_type: instance.InstanceType,
    generation: instance.LaunchTemplate?.Version ?? instance.LaunchConfigurationName,
  };
  return {
    name: instance.InstanceId!,
    id: instance.InstanceId!,
    phase: phaseOf(instance),
    address,
    labels: Object.fromEntries(Object.entries(labels).flatMap(([key, value]) => (value ? [[key, value]] : []))),
  };
}

export function autoScalingPool(settings: Of<PoolSettings, 'aws-auto-scaling'>, call: Call): Pool {
  const client = patientClient(settings, call);
  const options = { abortSignal: call.signal };
  const AutoScalingGroupName = call.fill.text(settings.group);
  const alone = (work: () => Promise<Change>): Promise<Change> =>
    oneAtATime(`${settings.region} ${AutoScalingGroupName}`, work);

  async function read(): Promise<{ group: AutoScalingGroup; sizes: PoolSizes }> {
    const describe = new DescribeAutoScalingGroupsCommand({ AutoScalingGroupNames: [AutoScalingGroupName] });
    const [group] = (await client.send(describe, options).catch(awsFailure)).AutoScalingGroups ?? [];
    if (!group) throw new DriverError('refused', `there is no group "${AutoScalingGroupName}" in ${settings.region}`);
    // A group has at most 50 policies, which is one page.
    const policies = await client
      .send(new DescribePoliciesCommand({ AutoScalingGroupName }), options)
      .catch(awsFailure);
    const policy = policies.ScalingPolicies?.find(
      ({ Enabled, PredictiveScalingConfiguration }) =>
        Enabled !== false && PredictiveScalingConfiguration?.Mode !== 'ForecastOnly',
    );
    const scaledBy = policy && `the scaling policy "${policy.PolicyName}"`;
    return {
      group,
      sizes: { desired: group.DesiredCapacity!, floor: group.MinSize, ceiling: group.MaxSize, scaledBy },
    };
  }

  async function record(Value: string): Promise<void> {
    const resource = { ResourceId: AutoScalingGroupName, ResourceType: 'auto-scaling-group' };
    const Tags = [{ ...resource, Key: LEDGER_TAG, Value, PropagateAtLaunch: false }];
    await client.send(new CreateOrUpdateTagsCommand({ Tags }), options).catch(awsFailure);
  }

  // A tag and a size cannot change together. So the size is recorded first, and a later attempt aims at that same size.
  async function add(count: number, key: string): Promise<Change> {
    const { group, sizes } = await read();
    const ledger = new ChangeLedger(group.Tags?.find(({ Key }) => Key === LEDGER_TAG)?.Value, key);
    if (ledger.isDone) return 'unchanged';
    const DesiredCapacity = ledger.intended ?? grownSize(sizes, count);
    const isReached = sizes.desired >= DesiredCapacity;
    if (!isReached) {
      await record(ledger.recording(DesiredCapacity));
      await client
        .send(new SetDesiredCapacityCommand({ AutoScalingGroupName, DesiredCapacity }), options)
        .catch(awsFailure);
    }
    await record(ledger.recording());
    return isReached ? 'unchanged' : 'changed';
  }

  async function setFloor(MinSize: number): Promise<Change> {
    const { sizes } = await read();
    if (withinCeiling(MinSize, sizes) === sizes.floor) return 'unchanged';
    await client.send(new UpdateAutoScalingGroupCommand({ AutoScalingGroupName, MinSize }), options).catch(awsFailure);
    return 'changed';
  }

  // Lowering the size alone would let the group choose, and it would not choose the instance that was drained.
  async function terminate(members: readonly Target[]): Promise<Change> {
    const { group, sizes } = await read();
    const ids = new Set(members.map(({ name, member }) => member?.id ?? name));
    const present = (group.Instances ?? []).filter((one) => ids.has(one.InstanceId!) && phaseOf(one) !== 'leaving');
    if (present.length === 0) return 'unchanged';
    requireSoleScaler(sizes);
    const kept = present.find(({ ProtectedFromScaleIn }) => ProtectedFromScaleIn);
    if (kept) throw new DriverError('held', `${kept.InstanceId} is protected from scale-in`);
    if (sizes.desired - present.length < sizes.floor!) {
      throw new DriverError('refused', `the group's minimum is ${sizes.floor}; lower it, or raise min_servers`);
    }
    for (const { InstanceId } of present) {
      const command = new TerminateInstanceInAutoScalingGroupCommand({
        InstanceId,
        ShouldDecrementDesiredCapacity: true,
      });
      await oneShotClient(settings, call).send(command, options).catch(awsFailure);
    }
    return 'changed';
  }

  return {
    async observe() {
      const [{ group, sizes }, details] = await Promise.all([
        read(),
        findInstances(settings, call, { Name: 'tag:aws:autoscaling:groupName', Values: [AutoScalingGroupName] }),
      ]);
      const addresses = new Map(details.map(({ InstanceId, PrivateIpAddress }) => [InstanceId, PrivateIpAddress]));
      return { ...sizes, members: (group.Instances ?? []).map((one) => memberOf(one, addresses.get(one.InstanceId))) };
    },
    add: (count, key) => alone(() => add(count, key)),
    remove: (members) => alone(() => terminate(members)),
    setFloor: (floor) => alone(() => setFloor(floor)),
  };
}
