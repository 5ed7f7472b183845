import type { Hardware } from '../site/schema.js';
import type { Watts } from '../site/watts.js';

/** The draw of a running server at `use`, from 0 (idle) to 1 (full load). */
export function wattsAt({ curve }: Watts, use: number): number {
  const position = Math.min(1, Math.max(0, use)) * (curve.length - 1);
  const below = Math.min(curve.length - 2, Math.floor(position));
  return curve[below]! + (position - below) * (curve[below + 1]! - curve[below]!);
}

/**
 * The shortest rest, from power-off until it serves again, after which a server has used less energy than by idling.
 * Without watts it is the boot time, since a shorter rest cannot happen.
 */
export function breakEvenMs({ watts, boot }: Pick<Hardware, 'watts' | 'boot'>): number {
  if (!watts || watts.idle === watts.off) return boot;
  return Math.max(boot, (boot * (watts.boot - watts.off)) / (watts.idle - watts.off));
}

export const kilowattHours = (watts: number, ms: number): number => (watts * ms) / 3.6e9;
