import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { DriverError } from '../driver-error.js';

export interface Endpoint {
  readonly host: string;
  readonly port: number;
}

export function parseEndpoint(text: string): Endpoint | undefined {
  const [, bracketed, plain, port] = /^(?:\[([^\]]+)\]|([^\s:/]+)):(\d{1,5})$/.exec(text) ?? [];
  return port === undefined || Number(port) > 65_535 ? undefined : { host: (bracketed ?? plain)!, port: Number(port) };
}

export async function openSocket(to: Endpoint | { readonly path: string }, signal: AbortSignal): Promise<Socket> {
  const socket = connect({ ...to, signal }).on('error', () => {});
  await once(socket, 'connect').catch((error: unknown) => {
    throw firstCause(error);
  });
  return socket;
}

/** A host with several addresses fails with all their errors, and no message of its own. */
export const firstCause = (error: unknown): NodeJS.ErrnoException =>
  (error instanceof AggregateError ? error.errors[0] : error) as NodeJS.ErrnoException;

export async function tryEndpoint(text: string, signal: AbortSignal): Promise<void> {
  const endpoint = parseEndpoint(text);
  if (!endpoint) throw new DriverError('refused', `"${text}" is not an address; write it like host:8080`);
  (await openSocket(endpoint, signal)).destroy();
}
