import { createLogger } from '../up/logger.js';
import { runUntilStopped } from '../up/run-until-stopped.js';
import type { UpSettings } from '../up/settings.js';
import { startHeadroom } from '../up/start.js';

export function up(settings: UpSettings, logLevel: string): Promise<never> {
  return runUntilStopped(async () => {
    const headroom = await startHeadroom(settings, createLogger(logLevel));
    process.on('SIGHUP', () => void headroom.reload());
    const { publicUrl } = headroom.context;
    if (headroom.firstToken) {
      console.log(
        `Headroom is up. This link holds the admin token, which is shown only once:\n\n  ${publicUrl}/sign-in#token=${headroom.firstToken}\n`,
      );
    } else console.log(`Headroom is up at ${publicUrl}`);
    return headroom;
  });
}
