import { median } from 'simple-statistics';
import { designCost, useAt, type Line } from './designs.js';
import { compare } from './diagnosis/cost-checks.js';
import type { Circumstances, Examined } from './diagnosis/verdict.js';

/** What is typical of a service's servers, scaled to a standard server. */
export interface ServiceLines {
  /** As measured now, and as designed or first learned. */
  readonly cpu?: Line & { readonly load: number };
  readonly usualCpu?: Line;
  /** By how much the typical server's CPU cost is above the usual one. */
  readonly excess: number;
  readonly memory?: Line;
  /** Against CPU. */
  readonly usualLatency?: Line;
}

/** A learned line is used once it has this many samples, and its error is under this share of the work. */
const TRUSTED = { samples: 30, error: 0.1 };

function typical(lines: readonly Line[]): Line | undefined {
  return lines.length === 0
    ? undefined
    : { idle: median(lines.map(({ idle }) => idle)), cost: median(lines.map(({ cost }) => cost)) };
}

/** What is not known at present stays as it was `earlier`. */
export function serviceLines(
  servers: readonly Examined[],
  circumstances: Circumstances,
  earlier?: ServiceLines,
): ServiceLines {
  const [cpu, usualCpu, memory, latency]: [Line[], Line[], Line[], Line[]] = [[], [], [], []];
  const [loads, excesses]: [number[], number[]] = [[], []];
  // A few hundred give the median as well as ten thousand do.
  const fresh = servers.filter(({ isFresh, health }) => isFresh && health);
  for (let i = 0; i < fresh.length; i += Math.ceil(fresh.length / 200)) {
    const examined = fresh[i]!;
    const health = examined.health!;
    const { size } = examined.server;
    const comparison = compare('cpu', examined, circumstances);
    const line = { idle: health.cpu.idle!, cost: health.cpu.cost! };
    if (
      comparison &&
      health.cpu.samples! >= TRUSTED.samples &&
      line.cost > 0 &&
      health.cpu.error! < TRUSTED.error * useAt(line, comparison.load)
    ) {
      cpu.push({ ...line, cost: line.cost * size });
      usualCpu.push({ idle: comparison.reference.idle, cost: comparison.reference.cost * size });
      loads.push(comparison.load / size);
      excesses.push(comparison.excess);
    }
    if (health.memory.cost !== null) memory.push({ idle: health.memory.idle!, cost: health.memory.cost });
    if (health.latency.samples! >= TRUSTED.samples)
      latency.push({ idle: health.latency.reference_idle!, cost: health.latency.reference_cost! });
  }

  const isKnown = cpu.length > 0;
  const hasDesign = designCost(circumstances.service, 'memory') !== undefined;
  return {
    cpu: isKnown ? { ...typical(cpu)!, load: median(loads) } : earlier?.cpu,
    usualCpu: typical(usualCpu) ?? earlier?.usualCpu,
    excess: isKnown ? median(excesses) : (earlier?.excess ?? 0),
    memory: hasDesign ? typical(memory) : undefined,
    usualLatency: typical(latency) ?? earlier?.usualLatency,
  };
}
