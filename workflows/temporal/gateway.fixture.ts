import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createSecureServer } from 'node:http2';
import path from 'node:path';
import { scratchFolder } from '../../testing/files.js';

/** The worker's TLS library refuses an authority's own certificate as a server's. */
function leafCertificate(folder) {
  const request =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem -out cert.pem -subj /CN=gateway';
  const extensions = ['-addext', 'subjectAltName=DNS:localhost', '-addext', 'basicConstraints=critical,CA:FALSE'];
  execFileSync('openssl', [...request.split(' '), ...extensions], { cwd: folder, stdio: 'ignore' });
  return ['cert.pem', 'key.pem'].map((name) => path.join(folder, name));
}

/** Stands before Temporal as a cluster's gateway does: it ends TLS, and wants a client certificate and an API key. */
export async function startGateway(temporalAddress) {
  const [certFile, keyFile] = leafCertificate(scratchFolder());
  const [cert, key] = [readFileSync(certFile), readFileSync(keyFile)];
  const upstream = connect(`http://${temporalAddress}`).on('error', () => {});
  const gateway = createSecureServer({ cert, key, ca: cert, requestCert: true }).on('stream', (stream, headers) => {
    stream.on('error', () => {});
    if (headers.authorization !== 'Bearer right') {
      return stream.respond({ 'content-type': 'application/grpc', 'grpc-status': '16' }, { endStream: true });
    }
    // Clients that are still connected go on asking after the gateway or Temporal has stopped.
    if (upstream.closed || upstream.destroyed) return stream.destroy();
    const request = stream.pipe(upstream.request(headers)).on('error', () => stream.destroy());
    let trailers = {};
    request.on('trailers', (received) => (trailers = received));
    request.on('response', (reply) => {
      if (stream.destroyed || stream.closed) return;
      const endStream = 'grpc-status' in reply;
      stream.respond(reply, { endStream, waitForTrailers: !endStream });
      if (!endStream)
        request
          .pipe(stream)
          .on('wantTrailers', () => stream.destroyed || stream.closed || stream.sendTrailers(trailers));
    });
    stream.on('close', () => request.close(8));
  });
  await once(gateway.listen(0, '127.0.0.1'), 'listening');
  const env = {
    TEMPORAL_ADDRESS: `127.0.0.1:${gateway.address().port}`,
    TEMPORAL_API_KEY: 'right',
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: certFile,
    TEMPORAL_TLS_CLIENT_CERT_PATH: certFile,
    TEMPORAL_TLS_CLIENT_KEY_PATH: keyFile,
    TEMPORAL_TLS_SERVER_NAME: 'localhost',
  };
  return { env, close: () => (gateway.close(), upstream.destroy()) };
}
