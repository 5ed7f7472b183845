import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { applyPatch } from 'diff';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../../testing/files.js';
import { readSiteFile, reviewEdit, saveSiteFile } from './site-files.js';

const original = '# Ask the shop team first.\nservices:\n  shop:\n    min_servers: 2   # one for each rack\n';
const edited = original.replace('2', '3');

function open(content = original) {
  const root = scratchFolder({ 'site.yaml': content });
  const file = path.join(root, 'site.yaml');
  return { root, file, onDisk: () => readFileSync(file, 'utf8'), ...{ read: readSiteFile(root, 'site.yaml') } };
}

test('a save keeps comments and permissions, and leaves nothing else behind', () => {
  const { root, file, read, onDisk } = open();
  chmodSync(file, 0o600);
  expect(saveSiteFile(root, 'site.yaml', edited, read.revision).revision).not.toBe(read.revision);
  expect(onDisk()).toBe(edited);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(readdirSync(root)).toEqual(['site.yaml']);
});

test('a file saved on Windows is edited as plain text, and keeps its mark and line ends', () => {
  const windows = (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;
  const { root, read, onDisk } = open(windows(original));
  expect(read.text).toBe(original);
  expect(reviewEdit(root, 'site.yaml', original).diff).toBe('');
  saveSiteFile(root, 'site.yaml', edited, read.revision);
  expect(onDisk()).toBe(windows(edited));
});

test('a concurrent change is not overwritten, nor a file made meanwhile', () => {
  const { root, file, read, onDisk } = open();
  writeFileSync(file, `${original}# theirs\n`);
  expect(() => saveSiteFile(root, 'site.yaml', edited, read.revision)).toThrow('has changed since you read it');
  expect(() => saveSiteFile(root, 'site.yaml', edited, 'new')).toThrow('has changed since you read it');
  expect(onDisk()).toContain('# theirs');
});

test('a fault is placed, and stops the save', () => {
  const { root, read, onDisk } = open();
  const wrong = original.replace('min_servers', 'min_server');
  expect(reviewEdit(root, 'site.yaml', wrong).faults).toEqual([
    { file: 'site.yaml', line: 4, column: 5, message: expect.stringContaining('min_servers') },
  ]);
  expect(() => saveSiteFile(root, 'site.yaml', wrong, read.revision)).toThrow(/^site.yaml:4:5: /);
  expect(onDisk()).toBe(original);
});

test('a read-only file is refused, and its diff applies', () => {
  const { root, file, read, onDisk } = open();
  chmodSync(file, 0o444);
  expect(() => saveSiteFile(root, 'site.yaml', edited, read.revision)).toThrow('may not write');
  expect(applyPatch(onDisk(), reviewEdit(root, 'site.yaml', edited).diff)).toBe(edited);
});

test('a file that is not UTF-8 is never rewritten', () => {
  const { root, read } = open(Buffer.from(`# café\n${original}`, 'latin1'));
  expect(() => saveSiteFile(root, 'site.yaml', edited, read.revision)).toThrow('is not UTF-8');
});

test('a new file may be made in a new folder', () => {
  const { root } = open();
  saveSiteFile(root, 'teams/cart.yaml', 'services: { cart: {} }\n', readSiteFile(root, 'teams/cart.yaml').revision);
  expect(readSiteFile(root, 'teams/cart.yaml')).toMatchObject({ exists: true, text: 'services: { cart: {} }\n' });
});

test.each(['../other.yaml', '/site.yaml', 'a/../../b.yaml', '.git/x.yaml', 'power.sh', 'a\0.yaml', ''])(
  '%j is not a site file',
  (name) => {
    const { root } = open();
    expect(() => readSiteFile(root, name)).toThrow('is not a site file');
    expect(() => saveSiteFile(root, name, '', 'new')).toThrow('is not a site file');
  },
);
