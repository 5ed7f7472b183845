import { isIPv6 } from 'node:net';

import { DriverError } from './driver-error.js';
import { scriptsIn } from './scripts.js';

export const PLACEHOLDER = /(?<![$%])\{([a-z_]+(?:\.[\w./-]+)?)\}/g;
export const serverPlaceholders = ['server', 'address', 'service', 'id'];

export interface Described {
  readonly name: string;
  readonly service: string;
  readonly id: string;
  readonly address: string;
  readonly labels: Readonly<Record<string, string>>;
}

const PLAIN_WORD = /^[\p{L}\p{N}_.:@/=+,-]*$/u;
const CLIMBS = /(^|\/)\.\.(\/|$)/;
const quoted = (value: string): string => JSON.stringify(value.slice(0, 80));

/** Fills `{server}` and the like in one pass, so that a value is never read as a placeholder. Other braces stay. */
export class Placeholders {
  constructor(
    private readonly server: Described | undefined,
    private readonly values: Readonly<Record<string, string>> = {},
  ) {}

  with(values: Readonly<Record<string, string>>): Placeholders {
    return new Placeholders(this.server, { ...this.values, ...values });
  }

  private valueOf(name: string): string | undefined {
    if (Object.hasOwn(this.values, name)) return this.values[name];
    const label = /^labels\.(.+)/.exec(name)?.[1];
    if (label === undefined && !serverPlaceholders.includes(name)) return undefined;
    const { server } = this;
    if (!server) throw new DriverError('refused', `{${name}} needs a server, and there is none here`);
    if (label === undefined) return name === 'server' ? server.name : server[name as 'address' | 'service' | 'id'];
    if (Object.hasOwn(server.labels, label)) return server.labels[label];
    throw new DriverError('refused', `${server.name} has no label "${label}" for {${name}}`);
  }

  text(template: string, escape: (value: string, name: string) => string = (value) => value): string {
    return template.replace(PLACEHOLDER, (written, name: string) => {
      const value = this.valueOf(name);
      return value === undefined ? written : escape(value, name);
    });
  }

  /** For a host or a name that is handed to another program or protocol. */
  word(template: string): string {
    const word = this.text(template);
    if (word !== '' && PLAIN_WORD.test(word) && !word.startsWith('-')) return word;
    throw new DriverError('refused', `${quoted(word)} cannot be used as a name or an address`);
  }

  /** For `host:port`, in which an IPv6 address has brackets. */
  endpoint(template: string): string {
    return this.text(template, (value) => (isIPv6(value) ? `[${value}]` : this.with({ value }).word('{value}')));
  }

  url(template: string): string {
    return this.text(template, (value, name) => {
      if (name === 'address') return this.endpoint('{address}');
      if (/^\.\.?$/.test(value)) throw new DriverError('refused', `${quoted(value)} cannot be part of a URL`);
      return encodeURIComponent(value);
    });
  }

  /** Each value stays within one argument, and becomes neither an option nor part of a script. */
  arguments(templates: readonly string[]): string[] {
    const scripts = scriptsIn(templates);
    return templates.map((template, index) => {
      const argument = this.text(template, (value, name) => {
        if (template.includes('/') && CLIMBS.test(value))
          throw new DriverError('refused', `${quoted(value)} cannot be part of a path`);
        if (!scripts.has(index)) return value;
        if (value.startsWith('-') && Number.isNaN(Number(value)))
          throw new DriverError('refused', `${quoted(value)} would be read as an option`);
        if (PLAIN_WORD.test(value)) return value;
        const advice = `pass {${name}} as an argument after the script`;
        throw new DriverError('refused', `${quoted(value)} would become part of a script; ${advice}`);
      });
      if (argument.startsWith('-') && !template.startsWith('-') && !templates.slice(0, index).includes('--')) {
        throw new DriverError('refused', `${quoted(argument)} would be read as an option`);
      }
      if (argument.includes('\0')) throw new DriverError('refused', `${quoted(argument)} holds a NUL character`);
      return argument;
    });
  }
}
