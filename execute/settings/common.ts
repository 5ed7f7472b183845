import { z } from 'zod';
import * as q from '../../knowledge/site/quantities.js';
import { secret, textOrSecret } from '../../knowledge/site/secret.js';

export const port = q.scalar('a port', '8080', (text) =>
  /^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= 65_535 ? Number(text) : undefined,
);

/** It may hold placeholders, so the rest is checked when it is used. */
export const url = z.string().regex(/^https?:\/\/[^\s/]+\S*$/i, {
  error: (issue) => `"${issue.input}" is not a URL; write it like https://host/path`,
});
export const urlOrSecret = z.union([url, secret]);

/** The limit on one call. */
export const timeout = q.positiveDuration.optional();

export const driver = <Name extends string, Keys extends z.ZodRawShape>(
  name: Name,
  keys: Keys,
): z.ZodObject<{ driver: z.ZodLiteral<Name>; timeout: typeof timeout } & Keys, z.core.$strict> =>
  z.strictObject({ driver: z.literal(name), timeout, ...keys });

export const tlsKeys = {
  /** A PEM file of authorities to trust. */
  ca: z.string().optional(),
  /** The SHA-256 of the one certificate to trust. */
  fingerprint: z
    .string()
    .regex(
      /^(sha-?256[:=/])?([\da-f]{2}:?){32}$|\{labels\./i,
      'this is not a SHA-256 fingerprint; write its 64 hex digits',
    )
    .optional(),
};

export const awsKeys = {
  region: z.string(),
  profile: z.string().optional(),
  endpoint: url.optional(),
};

export const kubernetesKeys = {
  kubeconfig: z.string().optional(),
  context: z.string().optional(),
};

export const loginKeys = { user: textOrSecret, password: secret };

export const sshSettings = z.strictObject({
  host: z.string().optional(),
  user: z.string().optional(),
  port: port.optional(),
  identity: z.string().optional(),
  known_hosts: z.string().optional(),
  /** An ssh_config file, for jump hosts and the like. */
  config: z.string().optional(),
});
export type SshSettings = z.output<typeof sshSettings>;

export type Of<Settings, Name extends string> = Extract<Settings, { driver: Name }>;
