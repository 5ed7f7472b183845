import { z } from 'zod';
import { levelNamed, MAX_TEXT_LENGTH, type Message } from '../messages/line.js';
import { withoutPort } from '../metrics/directory.js';

const texts = z.record(z.string(), z.string()).default({});

export const alertmanagerWebhook = z.object({
  alerts: z.array(z.object({ status: z.enum(['firing', 'resolved']), labels: texts, annotations: texts })).max(10_000),
});

const SOURCE_LABELS = ['pod', 'instance', 'host', 'node', 'service', 'job'];

/** Each notice is stamped on arrival: Alertmanager holds an alert back, so its own time would always be late. */
export function messagesFromAlerts({ alerts }: z.output<typeof alertmanagerWebhook>, now: number): Message[] {
  return alerts.map(({ status, labels, annotations }) => {
    const name = (labels.alertname ?? 'alert').slice(0, 240);
    const source = SOURCE_LABELS.map((label) => labels[label]).find(Boolean) ?? 'alertmanager';
    return {
      time: now,
      source: withoutPort(source.slice(0, 256)),
      id: status === 'firing' ? name : `${name}.resolved`,
      level: status === 'firing' ? levelNamed(labels.severity ?? 'warning') : 'info',
      text: (annotations.summary ?? annotations.description ?? annotations.message ?? name).slice(0, MAX_TEXT_LENGTH),
    };
  });
}
