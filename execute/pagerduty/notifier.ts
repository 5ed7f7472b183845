import { hostname } from 'node:os';
import { hashId } from '../../knowledge/model/hash.js';
import type { Call } from '../call.js';
import type { Notifier } from '../ports.js';
import type { Of } from '../settings/common.js';
import type { NotifierSettings } from '../settings/notifier.js';
import { deliver, probeConnection } from '../transport/http.js';
import { shorten } from '../transport/shorten.js';

// The limits of the Events API v2. A whole event may be 512 KB, and JSON takes up to six bytes for a character.
const MAX_DEDUP_KEY = 255;
const MAX_SUMMARY = 1024;
const MAX_DETAILS = 80_000;

export async function pagerDutyNotifier(settings: Of<NotifierSettings, 'pagerduty'>, call: Call): Promise<Notifier> {
  const routing_key = (await call.secrets.read(settings.routing_key)).trim();
  return {
    async send({ key, topic = key, severity, title, text, link }) {
      const event = { routing_key, dedup_key: topic.length > MAX_DEDUP_KEY ? hashId(topic) : topic };
      const trigger = {
        event_action: 'trigger',
        client: 'Headroom',
        payload: {
          summary: shorten(title, MAX_SUMMARY),
          source: hostname(),
          severity,
          custom_details: text ? { text: shorten(text, MAX_DETAILS) } : undefined,
        },
        links: link ? [{ href: link, text: 'Open in Headroom' }] : undefined,
      };
      const json = { ...event, ...(severity === 'resolved' ? { event_action: 'resolve' } : trigger) };
      await deliver(call, { url: settings.url, method: 'POST', json });
    },
    probe: () => probeConnection(call, settings.url),
  };
}
