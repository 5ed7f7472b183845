import { idIn, levelNamed, MAX_TEXT_LENGTH, type Message } from '../messages/line.js';
import { tooLarge } from './body.js';
import { MAX_RECORDS, millisecondsOf, pairsOf, readOtlp, textOf, type LogRecord } from './otlp-wire.js';

const SOURCE_ATTRIBUTES = ['k8s_pod_name', 'host_name', 'service_instance_id', 'service_name'];
const ID_ATTRIBUTES = ['event_name', 'message_id', 'error_type', 'exception_type'];
/** Each covers four severity numbers, from 1. */
const SEVERITIES = ['debug', 'debug', 'info', 'warning', 'error', 'critical'];

function messageOf(record: LogRecord, source: string, now: number): Message {
  const attributes = new Map(pairsOf(record.attributes));
  const text = textOf(record.body).slice(0, MAX_TEXT_LENGTH);
  const level =
    SEVERITIES[Math.floor((Number(record.severityNumber) - 1) / 4)] ?? levelNamed(record.severityText ?? '');
  const id = record.eventName || ID_ATTRIBUTES.map((name) => attributes.get(name)).find(Boolean);
  const time = millisecondsOf(record.timeUnixNano) || millisecondsOf(record.observedTimeUnixNano) || now;
  if (!(Math.abs(time) < 1e14)) throw new Error('a time is out of range');
  return { time, source, id: id?.slice(0, 256) ?? idIn(text), level: level || null, text };
}

export function decodeOtlpLogs(bytes: Buffer, isJson: boolean, now: number): Message[] {
  const messages: Message[] = [];
  readOtlp('Logs', bytes, isJson, (request) => {
    for (const { resource, scopeLogs } of request.resourceLogs ?? []) {
      const attributes = new Map(pairsOf(resource?.attributes));
      const source = SOURCE_ATTRIBUTES.map((name) => attributes.get(name)).find(Boolean) ?? 'unknown';
      for (const record of (scopeLogs ?? []).flatMap(({ logRecords }) => logRecords ?? [])) {
        if (messages.push(messageOf(record, source.slice(0, 256), now)) > MAX_RECORDS) {
          throw tooLarge(`The request has over ${MAX_RECORDS} log records`);
        }
      }
    }
  });
  return messages;
}
