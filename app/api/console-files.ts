import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import express, { type Router } from 'express';
import { builtFile } from '../../knowledge/model/built-file.js';

const folder = builtFile('ui');

const pagePolicy = (nonce: string): string =>
  `default-src 'self'; style-src 'self' 'nonce-${nonce}'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'`;

/** The console's files. They hold no data, and the sign-in page is made of them, so they need no token. */
export function consoleFiles(): Router {
  const router = express.Router();
  router.get('/assets/:name', (request, response, next) => {
    const file = path.basename(request.params.name);
    if (!existsSync(path.join(folder, 'assets', file))) return next('router');
    const isPacked = request.acceptsEncodings('gzip') && existsSync(path.join(folder, 'assets', `${file}.gz`));
    response
      .type(path.extname(file))
      .vary('Accept-Encoding')
      .set('Cache-Control', 'public, max-age=31536000, immutable');
    if (isPacked) response.set('Content-Encoding', 'gzip');
    response.sendFile(isPacked ? `${file}.gz` : file, { root: path.join(folder, 'assets') });
  });
  router.use(express.static(folder, { index: false }));
  router.get(/^\/(?!api\/|v1\/)/, async (_request, response) => {
    const nonce = randomBytes(16).toString('base64');
    const page = await readFile(path.join(folder, 'index.html'), 'utf8');
    response.set('Content-Security-Policy', pagePolicy(nonce));
    response
      .type('html')
      .send(page.replace(/<meta name="csp-nonce"[^>]*>/, `<meta name="csp-nonce" content="${nonce}">`));
  });
  return router;
}
