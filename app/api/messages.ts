import { IncomingMessage, ServerResponse } from 'node:http';
import express, { type Express } from 'express';

// Express changes each request's and response's prototype, which slows all code that then touches them.
// Made with those prototypes from the start, they need no change.
class Request extends IncomingMessage {}
class Response extends ServerResponse {}
Object.setPrototypeOf(Request.prototype, express.request);
Object.setPrototypeOf(Response.prototype, express.response);

/** Options for an HTTP server whose requests go to `newApplication()`. */
export const messageClasses = { IncomingMessage: Request, ServerResponse: Response as typeof ServerResponse };

/** A process has one. */
export function newApplication(): Express {
  const app = express();
  return Object.assign(app, {
    request: Object.assign(Request.prototype, { app }),
    response: Object.assign(Response.prototype, { app }),
  });
}
