import path from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../../testing/files.js';
import { importAnsible } from './ansible.js';

const read = (files, options) =>
  importAnsible(path.join(scratchFolder(typeof files === 'string' ? { hosts: files } : files), 'hosts'), options);

const ini = `\uFEFF# The fleet
bastion
[web]  # front
web[08:10].example.com:2222 rack="row 1" # new
web09.example.com ansible_host=10.0.0.9 ansible_password='a #b'
[db]
db-[a:c:2] ansible_host="{{ inventory_hostname }}.{{ domain }}"
[db:vars]
rack = 010  # by the door
[production:children]
web
db
[production:vars]
rack=unknown
domain='internal'
`.replaceAll('\n', '\r\n');

const yaml = `
all:
  hosts:
    bastion:
  children:
    production:
      vars: { rack: unknown, domain: internal }
      children:
        web:
        db:
web:
  hosts:
    web[08:10].example.com:2222: { rack: row 1 }
    web09.example.com:
      ansible_host: 10.0.0.9
      ansible_password: !vault |
        $ANSIBLE_VAULT;1.1;AES256
db:
  vars: { rack: 010 }
  hosts:
    db-[a:c:2]: { ansible_host: "{{ inventory_hostname }}.{{ domain }}" }
`;

test.each([
  ['INI', ini],
  ['YAML', yaml],
])('%s: ranges, ports, quotes, nested groups and templates', (_, text) => {
  const web = { service: 'web', labels: { rack: 'row 1' } };
  const db = { service: 'db', labels: { rack: '010' } };
  expect(read(text, { labels: ['rack', 'room'] })).toEqual({
    servers: [
      { ...web, name: 'web08.example.com' },
      { ...web, name: 'web09.example.com', address: '10.0.0.9' },
      { ...web, name: 'web10.example.com' },
      { ...db, name: 'db-a', address: 'db-a.internal' },
      { ...db, name: 'db-c', address: 'db-c.internal' },
    ],
    notes: ['Left out 1 host with no service: bastion.', 'No host has the variable room.'],
  });
  expect(read(text, { services: ['production'] }).servers.map(({ service }) => service)).toEqual(
    Array(5).fill('production'),
  );
});

test('variables in files win over those of the inventory, and a host over a group', () => {
  const { servers } = read(
    {
      hosts: '[web]\na\nb rack=line\nc rack=line\n[web:vars]\nrack=section\n',
      'group_vars/web/main.yml': 'rack: group-file',
      'group_vars/web/vault.yml': '$ANSIBLE_VAULT;1.1;AES256\n6162\n',
      'host_vars/c.yaml': 'rack: host-file',
    },
    { labels: ['rack'] },
  );
  expect(servers.map(({ labels }) => labels.rack)).toEqual(['group-file', 'line', 'host-file']);
});

test('a host in two groups is not guessed at', () => {
  const hosts = '[web]\na\nb headroom_service=shop\n[tokyo]\na\nb\n';
  expect(() => read(hosts)).toThrow('several groups hold a (tokyo, web);');
  expect(read(hosts, { services: ['web', 'shop'] }).servers).toMatchObject([{ service: 'web' }, { service: 'shop' }]);
  expect(() => read(hosts, { services: ['wb'] })).toThrow('did you mean "web"?');
});

test('an IPv6 address keeps its last group', () => {
  expect(read('[web]\n2001:db8::1\n[2001:db8::2]:22\n').servers.map(({ name }) => name)).toEqual([
    '2001:db8::1',
    '2001:db8::2',
  ]);
});

test.each([
  ['[web]\na rack', 'hosts:2: expected a variable'],
  ['[web]\na rack="b', 'hosts:2: a quote is left open'],
  ['[web:kids]', 'hosts:1: ":kids" is no kind of section'],
  ['[web servers]', 'hosts:1: this is not a section'],
  ['[web]\na[5:1]', 'is not a range'],
  ['[web]\na[0:9999][0:9999999]', 'up to 100000 servers'],
  ['[a:children]\nb\n[b:children]\na\n[a]\nx', 'holds itself'],
  ['[web]\na ansible_host="{{ lookup(x) }}"', 'only Ansible can fill'],
  ['web:\n  hosts:\n    - a', 'web.hosts must be a mapping'],
  ['web:\n  host:\n    a:', 'has the key "host"'],
  ['web:\n  hosts: {a', 'hosts:2:'],
  ['---\nplugin: aws_ec2', 'dynamic inventory'],
])('%j is refused: %s', (text, fault) => expect(() => read(text)).toThrow(fault));

test('a secret never becomes a label', () => {
  expect(() => read(ini, { labels: ['ansible_password'] })).toThrow('sounds like a secret');
});
