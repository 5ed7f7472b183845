import { Agent, get } from 'node:http';

const BEAT_MS = 20;
const MOST_IN_FLIGHT = 200;
/** Load moves towards its target by this many requests a second, each second. */
const RAMP = 12;

/** Shoppers: real HTTP requests to a loopback port, at a steady rate. */
export class Load {
  sent = 0;
  failed = 0;
  perSecond = 0;
  target = 0;
  private inFlight = 0;
  private owed = 0;
  private readonly agent = new Agent({ keepAlive: true, timeout: 5000 });

  constructor(private readonly port: number) {
    let before = performance.now();
    setInterval(() => {
      const now = performance.now();
      // After a stall, such as a laptop's sleep, the missed requests are not made up.
      this.beat(Math.min(0.5, (now - before) / 1000));
      before = now;
    }, BEAT_MS);
  }

  private beat(seconds: number): void {
    const step = Math.max(-RAMP * seconds, Math.min(RAMP * seconds, this.target - this.perSecond));
    this.perSecond = this.perSecond === 0 ? this.target : this.perSecond + step;
    for (this.owed += this.perSecond * seconds; this.owed >= 1; this.owed--)
      if (this.inFlight < MOST_IN_FLIGHT) this.send();
  }

  private send(): void {
    let isAnswered = false;
    this.sent++;
    this.inFlight++;
    get({ host: '127.0.0.1', port: this.port, agent: this.agent }, (answer) => {
      isAnswered = answer.resume().statusCode === 200;
    })
      .on('error', () => (isAnswered = false))
      .once('close', () => {
        this.inFlight--;
        if (!isAnswered) this.failed++;
      });
  }
}
