import { DefaultLogger, Runtime } from '@temporalio/worker';
import type { Logger } from '../../knowledge/model/logger.js';

let runtime: Runtime | undefined;

/** The SDK's one runtime in this process. It leaves signals to Headroom, and logs only what needs a person. */
export function temporalRuntime(logger: Logger): Runtime {
  runtime ??= Runtime.install({
    shutdownSignals: [],
    logger: new DefaultLogger('ERROR', ({ message, meta }) => logger.warn({ temporal: meta }, message)),
    telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
  });
  return runtime;
}
