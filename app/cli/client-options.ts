import { Option, type Command } from 'commander';
import type { Client } from './client.js';
import type * as output from './output.js';
import { formatOption, type Format } from './options.js';

export const DEFAULT_PORT = 7700;

export interface ClientOptions {
  readonly url: string;
  readonly format: Format;
}

/** The token comes from the environment, since arguments show in the process list. */
const urlOption = (): Option =>
  new Option('--url <url>', 'the running Headroom; HEADROOM_TOKEN holds the token')
    .env('HEADROOM_URL')
    .default(`http://127.0.0.1:${DEFAULT_PORT}`);

/** Adds `--url` and `--format`. */
export const asClient = (command: Command): Command => command.addOption(urlOption()).addOption(formatOption());

/** For a command that works on a site's folder or, with none, asks a running Headroom. `local` options need the folder. */
export function onSiteOrAsClient(command: Command, ...local: string[]): Command {
  const isGiven = (name: string): boolean => command.getOptionValueSource(name) === 'cli';
  return command
    .argument('[site]', "the site's folder; without it, the running Headroom is asked")
    .addOption(urlOption())
    .hook('preAction', ({ args: [site] }) => {
      if (site !== undefined && isGiven('url')) command.error("error: give the site's folder or --url, not both");
      const option = site === undefined && local.find(isGiven);
      if (option) command.error(`error: --${option} needs the site's folder`);
    });
}

/** Loads the client and the printers, which a command needs only once it runs. */
export async function connect(options: ClientOptions): Promise<{ client: Client } & typeof output> {
  const [{ Client }, printers] = await Promise.all([import('./client.js'), import('./output.js')]);
  return { client: new Client(options), ...printers };
}
