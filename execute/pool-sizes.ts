import { DriverError } from './driver-error.js';
import type { PoolSizes } from './ports.js';

/** Two scalers that both set a size undo each other's work for ever. */
export function requireSoleScaler({ scaledBy }: PoolSizes): void {
  if (scaledBy === undefined) return;
  throw new DriverError('contested', `${scaledBy} sets this pool's size; write "manage: floor" to work with it`);
}

export function withinCeiling(size: number, { ceiling }: PoolSizes): number {
  if (ceiling === undefined || size <= ceiling) return size;
  throw new DriverError('refused', `${size} is above the pool's maximum of ${ceiling}; raise it, or lower max_servers`);
}

export function grownSize(sizes: PoolSizes, count: number): number {
  requireSoleScaler(sizes);
  return withinCeiling(sizes.desired + count, sizes);
}
