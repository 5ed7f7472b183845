import { createTransport, type Transporter } from 'nodemailer';
import { hashId } from '../../knowledge/model/hash.js';
import type { Call } from '../call.js';
import { DriverError } from '../driver-error.js';
import type { Notifier } from '../ports.js';
import type { Of } from '../settings/common.js';
import type { NotifierSettings } from '../settings/notifier.js';
import { readAuthorities } from '../transport/http.js';
import { shorten } from '../transport/shorten.js';
import { openSocket } from '../transport/socket.js';

const usualPorts = { starttls: 587, implicit: 465, none: 25 };
const messageId = (key: string): string => `<${hashId(key)}@headroom.invalid>`;

function smtpFailure({ message, responseCode = 0 }: Error & { responseCode?: number }): never {
  throw new DriverError(responseCode >= 500 || /certificate/.test(message) ? 'refused' : 'unavailable', message);
}

export function mailNotifier(settings: Of<NotifierSettings, 'mail'>, call: Call): Notifier {
  const { host, tls, port = usualPorts[tls], user, password, ca, from, to } = settings;

  async function withServer<T>(work: (transport: Transporter) => Promise<T>): Promise<T> {
    const auth = user && password && { user: await call.secrets.read(user), pass: await call.secrets.read(password) };
    if (auth) call.secrets.remember(Buffer.from(`\0${auth.user}\0${auth.pass}`).toString('base64'));
    const trust = { ca: ca === undefined ? undefined : await readAuthorities(call, ca) };
    // Our own socket, so that the call's time limit closes it.
    const connection = await openSocket({ host, port }, call.signal);
    const security = {
      secure: tls === 'implicit',
      requireTLS: tls === 'starttls',
      ignoreTLS: tls === 'none',
      tls: trust,
    };
    const transport = createTransport({ host, port, connection, auth: auth || undefined, ...security });
    return work(transport)
      .catch(smtpFailure)
      .finally(() => connection.destroy());
  }

  return {
    async send({ key, topic, severity, title, text, link }) {
      const { rejected = [] } = await withServer((transport) =>
        transport.sendMail({
          from,
          to,
          subject: shorten(`[Headroom ${severity}] ${title}`.replace(/\s+/g, ' '), 200),
          text: [title, text, link].filter(Boolean).join('\n\n'),
          messageId: messageId(key),
          references: topic && messageId(`topic ${topic}`),
          headers: { 'Auto-Submitted': 'auto-generated' },
        }),
      );
      if (rejected.length > 0)
        throw new DriverError('refused', `sent, but not to ${rejected.join(', ')}, which the server refused`);
    },
    async probe() {
      await withServer((transport) => transport.verify());
      return `${user ? 'signed in' : 'connected'} to ${host}; nothing was sent`;
    },
  };
}
