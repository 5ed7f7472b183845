import { startDemo } from '../demo/start.js';
import { createLogger } from '../up/logger.js';
import { runUntilStopped } from '../up/run-until-stopped.js';

export function demo(port: number): Promise<never> {
  return runUntilStopped(async () => {
    console.error('Starting a small shop, its balancer, its shoppers, the agents and Temporal…');
    const running = await startDemo({
      port,
      logger: createLogger('error'),
      announce: ({ title, expect }) => console.error(`${title}. ${expect}`),
    });
    console.log(`\nSign in to the console:\n\n  ${running.signInLink}\n\nCtrl-C stops everything.\n`);
    return running;
  });
}
