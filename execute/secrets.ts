import { readSecret, type Secret } from '../knowledge/site/secret.js';
import type { ExecuteSite } from './site.js';

const SOUNDS_SECRET = /PASSWORD|SECRET|TOKEN|API_KEY/i;

/** The forms in which a program or a server may say a secret back. */
function spellings(secret: string): string[] {
  const forms = [
    secret,
    secret.trim() || secret,
    encodeURIComponent(secret),
    JSON.stringify(secret).slice(1, -1),
    Buffer.from(secret).toString('base64').replace(/=+$/, ''),
  ];
  // The secret part of a webhook's URL is its path; that of "Bearer x" is its last word; a key has many lines.
  const parts = /^https?:\/\//.test(secret) ? secret.split(/[/?&=@:]/).slice(3) : secret.split(/\s+/);
  return [...forms, ...parts.filter((part) => part.length >= 10)];
}

function referencesIn(value: unknown, found: Map<string, Secret>, seen: Set<unknown>): void {
  if (typeof value !== 'object' || value === null || seen.has(value)) return;
  seen.add(value);
  const [only, ...others] = Object.entries(value);
  const isReference = only && others.length === 0 && ['env', 'file'].includes(only[0]) && typeof only[1] === 'string';
  if (isReference) found.set(only.join(' '), value as Secret);
  else
    for (const inner of value instanceof Map ? value.values() : Object.values(value)) referencesIn(inner, found, seen);
}

/** Reads a site's secrets when they are used, and removes them from text. */
export class Secrets {
  private readonly known = new Set<string>();
  private named?: ReadonlySet<string>;
  private inherited?: readonly string[];

  constructor(private readonly site: ExecuteSite) {}

  async read(reference: Secret | string): Promise<string> {
    const value = await readSecret(reference, this.site.source.root);
    if (typeof reference !== 'string') this.remember(value);
    return value;
  }

  remember(secret: string): void {
    if (secret) for (const form of spellings(secret)) this.known.add(form);
  }

  /** The environment variables in which the site keeps secrets. */
  variables(): ReadonlySet<string> {
    if (this.named) return this.named;
    const references = new Map<string, Secret>();
    referencesIn(this.site, references, new Set([this.site.source]));
    const names = [...references.values()].flatMap((reference) => ('env' in reference ? [reference.env] : []));
    return (this.named = new Set(names));
  }

  /** A program inherits the environment, so it can print secrets that were never handed to it. */
  private inheritedNames(): readonly string[] {
    return [
      ...this.variables(),
      ...Object.keys(process.env).filter((name) => SOUNDS_SECRET.test(name) && process.env[name]!.length >= 8),
    ];
  }

  scrub(text: string): string {
    if (text === '') return text;
    for (const name of (this.inherited ??= this.inheritedNames())) this.remember(process.env[name] ?? '');
    const found = [...this.known].filter((form) => text.includes(form)).sort((a, b) => b.length - a.length);
    if (found.length === 0) return text;
    const anyForm = found.map((form) => RegExp.escape(form)).join('|');
    return text.replace(new RegExp(anyForm, 'g'), '[secret]');
  }
}
