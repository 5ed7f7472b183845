import { Option, type Command } from 'commander';
import { formatOption, type Format } from './options.js';

export const DEFAULT_PORT = 7700;

export interface ClientOptions {
  readonly url: string;
  readonly format: Format;
}

/** Adds `--url` and `--format`. The token comes from the environment, since arguments show in the process list. */
export function asClient(command: Command): Command {
  const url = new Option('--url <url>', 'the running Headroom; HEADROOM_TOKEN holds the token');
  return command
    .addOption(url.env('HEADROOM_URL').default(`http://127.0.0.1:${DEFAULT_PORT}`))
    .addOption(formatOption());
}
