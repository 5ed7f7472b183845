import { z } from 'zod';
import * as q from '../../knowledge/site/quantities.js';
import { secret, textOrSecret } from '../../knowledge/site/secret.js';
import { httpHeaders } from '../../knowledge/site/task.js';
import { driver, port, tlsKeys, url, urlOrSecret } from './common.js';

const mailbox = z.string().regex(/^[^\r\n]*@[^\r\n]+$/, {
  error: (issue) => `"${issue.input}" is not a mail address; write it like ops@example.com`,
});

export const notifierSettings = z.discriminatedUnion('driver', [
  driver('log', {}),
  driver('webhook', { url: urlOrSecret, secret, headers: httpHeaders.optional(), ...tlsKeys }),
  driver('slack', { url: secret }),
  driver('pagerduty', { routing_key: secret, url: url.default('https://events.pagerduty.com/v2/enqueue') }),
  driver('mail', {
    host: z.string(),
    port: port.optional(),
    tls: z.enum(['starttls', 'implicit', 'none']).default('starttls'),
    ca: tlsKeys.ca,
    user: textOrSecret.optional(),
    password: secret.optional(),
    from: mailbox,
    to: q.oneOrMany(mailbox),
  }),
]);
export type NotifierSettings = z.output<typeof notifierSettings>;
