import type { Call } from '../call.js';
import type { Notifier } from '../ports.js';
import type { Of } from '../settings/common.js';
import type { NotifierSettings } from '../settings/notifier.js';
import { deliver, probeConnection, urlFrom } from '../transport/http.js';
import { shorten } from '../transport/shorten.js';

/** Slack splits or cuts a message that is much longer. */
const MAX_TEXT = 3500;
const labels = { info: '', warning: 'Warning: ', critical: 'Critical: ', resolved: 'Resolved: ' };

/** Unescaped, a log line that holds `<!channel>` would call everyone. */
const escape = (text: string): string => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

export async function slackNotifier(settings: Of<NotifierSettings, 'slack'>, call: Call): Promise<Notifier> {
  const url = await urlFrom(call, settings.url);
  return {
    async send({ severity, title, text, link }) {
      const message = escape(shorten([labels[severity] + title, text].filter(Boolean).join('\n'), MAX_TEXT));
      const json = { text: link ? `${message}\n<${escape(link)}>` : message, mrkdwn: false, unfurl_links: false };
      await deliver(call, { url, method: 'POST', json });
    },
    probe: () => probeConnection(call, url),
  };
}
