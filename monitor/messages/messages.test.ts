import { expect, test } from 'vitest';
import { messageFromLine } from './line.js';
import { parseSyslog, splitFrames } from './syslog.js';

const NOW = Date.UTC(2027, 0, 18, 9, 0, 5);
const EARLIER = NOW - 5000;

test.each([
  ['2027-01-18T10:00:00+01:00 ERROR ORA-00600 internal', EARLIER, 'ORA-00600', 'error'],
  ['2027-01-18 03:00:00 [warn] no zone, so stamped now', NOW, null, 'warning'],
  ['an error in passing', NOW, null, null],
  ['{"level":50,"time":"2027-01-18T09:00:00Z","event":"db.down"}', EARLIER, 'db.down', 'error'],
  ['{not json FATAL', NOW, null, 'critical'],
])('the log line %s', (text, time, id, level) => {
  expect(messageFromLine(text, 'web1', NOW)).toEqual({ time, source: 'web1', id, level, text });
});

test.each([
  [
    '<11>1 2027-01-18T09:00:00Z web1 app 12 DISK [a x="]\\""][b] \uFEFFfull\n',
    [EARLIER, 'web1', 'DISK', 'error', 'full'],
  ],
  ['<14>1 - - app - - - hello', [NOW, 'peer', 'app', 'info', 'hello']],
  ['<34>Jan  8 22:14:15 web2 su[7]: failed', [NOW, 'web2', 'su', 'critical', 'failed']],
  ['<28>Jan 18 22:14:15 cron: no host KFCA00100-W', [NOW, 'peer', 'KFCA00100-W', 'warning', 'no host KFCA00100-W']],
  ['just text', [NOW, 'peer', null, 'info', 'just text']],
])('the syslog message %j', (frame, [time, source, id, level, text]) => {
  expect(parseSyslog(frame, 'peer', NOW)).toEqual({ time, source, id, level, text });
});

test('frames of both kinds survive a cut at any byte', () => {
  const bytes = Buffer.from('7 <1>é\nb<2>line\n4 <3>c');
  for (let cut = 0; cut <= bytes.length; cut++) {
    const first = splitFrames(bytes.subarray(0, cut));
    const second = splitFrames(Buffer.concat([first.rest, bytes.subarray(cut)]));
    expect([...first.frames, ...second.frames]).toEqual(['<1>é\nb', '<2>line', '<3>c']);
  }
  expect(() => splitFrames(Buffer.from('999999999 <1>'))).toThrow(/over 65536 bytes/);
});

test('the frames before one that is too long are kept', () => {
  const { frames, rest } = splitFrames(Buffer.from('4 <1>a70000 <2>b'));
  expect(frames).toEqual(['<1>a']);
  expect(() => splitFrames(rest)).toThrow(/over 65536 bytes/);
});
