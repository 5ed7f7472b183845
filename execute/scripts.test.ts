import { expect, test } from 'vitest';
import { Placeholders } from './placeholders.js';

const filled = (command, value) => new Placeholders(undefined, { text: value }).arguments(command);

test.each([
  [['bash', '-cx', 'echo {text}']],
  [['bash', '-o', 'pipefail', '-c', '-x', '--', 'echo {text}']],
  [['sudo', 'su', 'shop', '--command=echo {text}']],
  [['ssh', 'web1', 'logger', '{text}']],
  [['awk', 'BEGIN { print "{text}" }']],
  [['awk', '-F', ':', '-v', 'n=1', '/{text}/']],
  [['gawk', '-f', 'lib.awk', '--source', '/{text}/']],
  [['sed', '-l', '80', 's/a/{text}/']],
  [['node', '-p', '"{text}"']],
  [['perl', '-eprint "{text}"']],
  [['psql', 'shop', '-c', "select '{text}'"]],
  [['pwsh', '-Command', 'Write-Output', '{text}']],
])('text does not become code in %j', (command) => {
  expect(() => filled(command, 'a; b')).toThrow('would become part of a script');
  expect(filled(command, 'web-1').at(-1)).toContain('web-1');
});

test.each([
  [['sh', '-c', 'echo "$1"', 'sh', '{text}']],
  [['python3', 'tell.py', '--summary', '{text}']],
  [['awk', '-F', ':', '{ print $1 }', '{text}']],
  [['logger', '-t', 'headroom', '{text}']],
])('text stays an argument in %j', (command) => expect(filled(command, 'a; b').at(-1)).toBe('a; b'));

test('text does not climb out of a folder', () => {
  expect(() => filled(['ls', '/var/cache/{text}'], '../lib')).toThrow('cannot be part of a path');
  expect(filled(['ls', '/var/cache/{text}'], 'a..b')).toEqual(['ls', '/var/cache/a..b']);
});

test('text does not become an option inside a script', () => {
  expect(() => filled(['sh', '-c', 'systemctl restart {text}'], '-Hweb9')).toThrow('would be read as an option');
  expect(filled(['sh', '-c', 'echo $((1 + {text}))'], '-2.5').at(-1)).toBe('echo $((1 + -2.5))');
});
