import type { Hardware } from '../../knowledge/site/schema.js';
import type { PowerState } from '../drivers.js';
import type { Seat } from '../ports.js';
import type { WorldOptions } from './world.js';

export interface SimulatedSeat {
  admitted: boolean;
  maintenance: boolean;
  busyUntil: number;
}

export const settingsOf = ({ cores, memory }: Hardware): Record<string, string | number> => ({
  ...(cores !== undefined && { cores }),
  ...(memory !== undefined && { memory }),
});

export class SimulatedServer {
  /** One for each of the service's balancers. Change them to play a reload, or a person. */
  readonly seats: SimulatedSeat[];
  readonly settings: Record<string, string | number>;
  private isPowered = false;
  private settlesAt = -Infinity;

  constructor(
    private readonly hardware: Hardware,
    balancers: number,
    private readonly options: WorldOptions,
  ) {
    this.seats = Array.from({ length: balancers }, () => ({
      admitted: false,
      maintenance: false,
      busyUntil: -Infinity,
    }));
    this.settings = settingsOf(hardware);
  }

  /** Puts it on, ready and joined, or off and drained, at once and behind Headroom's back. */
  place(power: 'on' | 'off'): void {
    this.isPowered = power === 'on';
    this.settlesAt = -Infinity;
    for (const seat of this.seats) seat.admitted = this.isPowered;
  }

  get power(): PowerState {
    if (this.options.now() >= this.settlesAt) return this.isPowered ? 'on' : 'off';
    return this.isPowered ? 'starting' : 'stopping';
  }

  /** Whether it really takes requests, whatever Headroom believes. */
  get isServing(): boolean {
    return this.power === 'on' && this.seats.every((seat) => seat.admitted && !seat.maintenance);
  }

  turnOn(): void {
    this.isPowered = true;
    this.settlesAt = this.options.now() + this.hardware.boot;
  }

  turnOff(): void {
    this.isPowered = false;
    this.settlesAt = this.options.now() + (this.options.shutdownMs ?? 0);
  }

  seat(balancer: number): Seat {
    const { admitted, maintenance, busyUntil } = this.seats[balancer]!;
    const isTaking = admitted && !maintenance;
    const isBusy = this.power === 'on' && (isTaking || this.options.now() < busyUntil);
    return { admitted: isTaking, maintenance, active: isBusy ? 1 : 0 };
  }

  drain(balancer: number): void {
    const busyUntil = this.options.now() + (this.options.drainMs ?? 0);
    Object.assign(this.seats[balancer]!, { admitted: false, busyUntil });
  }
}
