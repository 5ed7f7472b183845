import { createHmac } from 'node:crypto';
import { formatTime } from '../../knowledge/model/format.js';
import { hashId } from '../../knowledge/model/hash.js';
import type { Call } from '../call.js';
import type { Notifier } from '../ports.js';
import type { Of } from '../settings/common.js';
import type { NotifierSettings } from '../settings/notifier.js';
import { deliver, headersFrom, probeConnection, urlFrom } from '../transport/http.js';

/** As the Standard Webhooks specification has it, so that its libraries can verify a delivery. */
function signature(secret: string, id: string, seconds: string, body: string): string {
  const key = secret.startsWith('whsec_') ? Buffer.from(secret.slice('whsec_'.length), 'base64') : secret;
  return `v1,${createHmac('sha256', key).update(`${id}.${seconds}.${body}`).digest('base64')}`;
}

export async function webhookNotifier(settings: Of<NotifierSettings, 'webhook'>, call: Call): Promise<Notifier> {
  const url = await urlFrom(call, settings.url);
  const secret = await call.secrets.read(settings.secret);
  const ownHeaders = await headersFrom(call, settings.headers);
  return {
    async send(notice) {
      const now = Date.now();
      const [id, seconds] = [`msg_${hashId(notice.key)}`, String(Math.floor(now / 1000))];
      const body = JSON.stringify({ type: 'headroom.notice', timestamp: formatTime(now), data: notice });
      const headers = {
        ...ownHeaders,
        'content-type': 'application/json',
        'webhook-id': id,
        'webhook-timestamp': seconds,
        'webhook-signature': signature(secret, id, seconds, body),
      };
      await deliver(call, { ...settings, url, method: 'POST', headers, body });
    },
    probe: () => probeConnection(call, url, settings),
  };
}
