import { execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll } from 'vitest';
import { parseSite } from '../knowledge/site/parse.js';
import { siteSource } from '../knowledge/site/source.js';
import { scratchFolder } from '../testing/files.js';
import { createDrivers } from './create-drivers.js';
import { probeDrivers } from './probe.js';
import { checkExecute, executePart } from './site.js';

export const signal = new AbortController().signal;
export const target = (name, service = 'shop') => ({ name, service });
export const targetOf = (member, service = 'shop') => ({ name: member.name, service, member });

/** A site from an object or from YAML, in a folder. */
export const siteIn = (folder, site) =>
  parseSite(
    siteSource(folder, { 'site.yaml': typeof site === 'string' ? site : JSON.stringify(site) }),
    executePart,
    checkExecute,
  );

/** Real drivers for a site, with `probe()` and the lines they `logged`. */
export function driversIn(folder, settings) {
  const site = siteIn(folder, settings);
  const logged = [];
  const write = (level) => (fields, message) => logged.push({ level, message, ...fields });
  const drivers = createDrivers(site, { logger: { info: write('info'), warn: write('warn'), error: write('error') } });
  return Object.assign(drivers, { logged, probe: () => probeDrivers(site, signal) });
}

/** A site of the service `shop`, with listed servers. */
export const shopOf = (service = {}, server = {}, names = 'web1') => ({
  services: { shop: service },
  servers: { [names]: { service: 'shop', address: '127.0.0.1', ...server } },
});

export const failureOf = (call) =>
  call.then(
    (value) => Promise.reject(new Error(`Expected a failure, but got ${JSON.stringify(value)}.`)),
    (error) => error,
  );

const standIns = [];
afterAll(() => standIns.splice(0).forEach((server) => server.close().closeAllConnections()));

/** An HTTP server on loopback. `answer(request)` gives `[status, body, headers]`, or nothing to break off. */
export async function standIn(answer, certificate) {
  const requests = [];
  const listener = async (incoming, response) => {
    const { method, url, headers } = incoming;
    const request = { method, url, headers, body: await text(incoming) };
    requests.push(request);
    const [status, body = '', replyHeaders] = (await answer(request)) ?? [];
    if (!status) return response.destroy();
    response.writeHead(status, replyHeaders).end(typeof body === 'string' ? body : JSON.stringify(body));
  };
  const server = certificate ? https.createServer(certificate, listener) : http.createServer(listener);
  standIns.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  return { url: `${certificate ? 'https' : 'http'}://127.0.0.1:${port}`, port, requests };
}

/** A self-signed certificate for 127.0.0.1. */
export function selfSigned() {
  const folder = scratchFolder();
  const request =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -keyout key.pem -out cert.pem';
  const names = ['-subj', '/CN=stand-in', '-addext', 'subjectAltName=IP:127.0.0.1'];
  execFileSync('openssl', [...request.split(' '), ...names], { cwd: folder, stdio: 'ignore' });
  const file = path.join(folder, 'cert.pem');
  const cert = readFileSync(file);
  return {
    file,
    cert,
    key: readFileSync(path.join(folder, 'key.pem')),
    fingerprint: new X509Certificate(cert).fingerprint256,
  };
}

export const linesOf = (folder, file) =>
  readFileSync(path.join(folder, file), { encoding: 'utf8', flag: 'a+' }).split('\n').filter(Boolean);
