import {
  appendFileSync,
  closeSync,
  copyFileSync,
  existsSync,
  openSync,
  renameSync,
  rmSync,
  truncateSync,
  writeSync,
} from 'node:fs';
import path from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { scratchFolder } from '../../testing/files.js';
import { Tail } from './tail.js';

function logInFolder() {
  const file = path.join(scratchFolder({ 'app.log': 'before the agent\n', 'app.log.9': 'long ago\n' }), 'app.log');
  const written = [];
  const read = [];
  let tail = new Tail(file);
  let saved = tail.state();
  let generations = 0;
  const shift = () => {
    for (let n = generations++; n > 0; n--) renameSync(`${file}.0${n}`, `${file}.0${n + 1}`);
    return `${file}.01`;
  };
  const log = {
    file,
    written,
    read,
    write() {
      written.push(`line ${written.length} é`);
      appendFileSync(file, `${written.at(-1)}\n`);
    },
    rename: () => existsSync(file) && renameSync(file, shift()),
    copyTruncate: () => existsSync(file) && (copyFileSync(file, shift()), truncateSync(file)),
    poll() {
      for (let lines; (lines = tail.read()).length > 0; saved = tail.state()) read.push(...lines);
    },
    restart() {
      tail.close();
      tail = new Tail(file, JSON.parse(JSON.stringify(saved)));
    },
    close: () => tail.close(),
  };
  return log;
}

describe('every line is read once', () => {
  test.each([
    'write poll write rename write poll',
    'write poll write copyTruncate write write write poll',
    'write poll restart write poll',
    'write poll write rename write restart poll',
    'write poll write copyTruncate write restart poll',
    'write poll write rename write rename write restart poll',
    'write poll copyTruncate poll write copyTruncate write poll',
  ])('%s', (steps) => {
    const log = logInFolder();
    for (const step of steps.split(' ')) log[step]();
    expect(log.read).toEqual(log.written);
    log.close();
  });

  test('whatever the order of writes, rotations and restarts', async () => {
    const steps = fc.array(fc.constantFrom('write', 'write', 'poll', 'rename', 'copyTruncate', 'restart'), {
      maxLength: 25,
      size: 'max',
    });
    await fc.assert(
      fc.property(steps, (chosen) => {
        const log = logInFolder();
        for (const step of [...chosen, 'poll', 'close']) log[step]();
        expect(log.read.sort()).toEqual(log.written.sort());
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  test('when the writer goes on with the old file, even after it is deleted', () => {
    const log = logInFolder();
    const fd = openSync(log.file, 'a');
    log.rename();
    log.write();
    log.poll();
    writeSync(fd, 'late\n');
    closeSync(fd);
    rmSync(`${log.file}.01`);
    log.poll();
    expect(log.read).toEqual(['line 0 é', 'late']);
  });

  test('when a line is written in pieces', () => {
    const log = logInFolder();
    const bytes = Buffer.from('café\r\n');
    for (const piece of [bytes.subarray(0, 4), bytes.subarray(4)]) {
      appendFileSync(log.file, piece);
      log.poll();
    }
    expect(log.read).toEqual(['café']);
  });
});
