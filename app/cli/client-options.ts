import { Option, type Command } from 'commander';
import type { Client } from './client.js';
import type * as output from './output.js';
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

/** Loads the client and the printers, which a command needs only once it runs. */
export async function connect(options: ClientOptions): Promise<{ client: Client } & typeof output> {
  const [{ Client }, printers] = await Promise.all([import('./client.js'), import('./output.js')]);
  return { client: new Client(options), ...printers };
}
