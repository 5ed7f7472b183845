import { destination, pino, stdTimeFunctions } from 'pino';
import type { Logger } from '../../knowledge/model/logger.js';
import { printable } from '../cli/output.js';

function readable(line: string): string {
  const { time, level, msg, err, ...fields } = JSON.parse(line);
  const details = Object.entries(fields).map(
    ([name, value]) => ` ${name}=${typeof value === 'string' ? value : JSON.stringify(value)}`,
  );
  return `${time.slice(11, 19)} ${level.padEnd(5)} ${printable(msg + details.join(''))}${err ? `\n${err.stack ?? err}` : ''}\n`;
}

/** Writes to standard error: JSON lines, or plain ones on a terminal. */
export function createLogger(level: string): Logger {
  const output = destination({ dest: 2, sync: true });
  // A full disk under the log file must not stop Headroom.
  output.on('error', () => {});
  const options = {
    level,
    base: null,
    timestamp: stdTimeFunctions.isoTime,
    formatters: { level: (name: string) => ({ level: name }) },
  };
  return pino(options, process.stderr.isTTY ? { write: (line: string) => output.write(readable(line)) } : output);
}
