import { STATUS_CODES, type ServerResponse } from 'node:http';
import { UserError } from '../../knowledge/model/user-error.js';
import { isSqliteFault } from '../../knowledge/store/sqlite-connection.js';

const statusOfKind: Record<UserError['kind'], number> = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  missing: 404,
  conflict: 409,
  'too-large': 413,
  unavailable: 503,
};

/** Answers with an RFC 9457 problem document. */
export function sendProblem(response: ServerResponse, status: number, detail: string): void {
  if (status === 401) response.setHeader('WWW-Authenticate', 'Bearer');
  if (status === 503) response.setHeader('Retry-After', '2');
  response.writeHead(status, { 'Content-Type': 'application/problem+json' });
  response.end(JSON.stringify({ type: 'about:blank', title: STATUS_CODES[status], status, detail }));
}

/** The answer to an error that is the caller's fault, or that passes; undefined for one of Headroom's own. */
export function problemOf(error: unknown): { status: number; detail: string } | undefined {
  if (error instanceof UserError) return { status: statusOfKind[error.kind], detail: error.message };
  const { status, message } = error as { status?: number; message: string };
  if (status && status >= 400 && status < 500) return { status, detail: `The request cannot be read: ${message}.` };
  if (isSqliteFault(error, 'full', 'ioError', 'busy'))
    return { status: 503, detail: `The store cannot be written: ${message}.` };
  return undefined;
}
