import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { Command } from 'commander';
import { describe, expect, test } from 'vitest';
import { parseYaml } from '../knowledge/site/documents.js';
import { validate } from '../knowledge/site/issues.js';
import { siteSchemas } from '../knowledge/site/parse.js';
import { headroom } from '../testing/cli.js';
import { wholeSitePart } from '../workflows/loop/site.js';
import { allRoutes } from './api/all-routes.js';

const root = path.resolve(import.meta.dirname, '..');
const read = (page) => readFileSync(path.join(root, page), 'utf8');
const pages = [
  'README.md',
  'CONTRIBUTING.md',
  ...readdirSync(path.join(root, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const blocks = (page, language) =>
  [...read(page).matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, 'gms'))].map(([, text]) => text);

const program = new Command();
for (const { register } of Object.values(import.meta.glob('./commands/*.ts', { eager: true }))) register(program);

/** The words after `headroom` in each of a page's shell lines. */
const invocations = (page) =>
  blocks(page, 'sh')
    .flatMap((text) => text.replaceAll('\\\n', ' ').split('\n'))
    .flatMap((line) => /(?:^|\$\(|^\w+=\S+ )headroom ([^#|>&)]+)/.exec(line)?.[1] ?? [])
    .map((words) => words.match(/"[^"]*"|'[^']*'|\S+/g));

const anchorsOf = (page) =>
  [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

describe.each(pages)('%s', (page) => {
  test('links only to pages and headings that exist', () => {
    const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)/g)].filter(([, file, anchor]) => {
      const target = file ? path.join(path.dirname(page), file) : page;
      return !existsSync(path.join(root, target)) || (anchor && !anchorsOf(target).includes(anchor));
    });
    expect(broken.map(([link]) => link)).toEqual([]);
  });

  test('shows only commands and options that exist', () => {
    const unknown = invocations(page).flatMap(([name, ...words]) => {
      const top = program.commands.find((command) => command.name() === name);
      if (!top) return [name];
      const inner = top.commands.find((command) => command.name() === words[0]) ?? top.commands[0];
      const flags = [top, inner].flatMap((command) => command?.options.map(({ long }) => long) ?? []);
      return words.filter((word) => word.startsWith('--') && word !== '--help' && !flags.includes(word.split('=')[0]));
    });
    expect(unknown).toEqual([]);
  });

  test("shows only site keys and values that a site's schema accepts", () => {
    const { site } = siteSchemas(wholeSitePart);
    const values = blocks(page, 'yaml').flatMap((text) => parseYaml(page, text).documents.map(({ value }) => value));
    // A Kubernetes role has `rules` too, as a list.
    const sites = values.filter(
      (value) => !Array.isArray(value.rules) && Object.keys(value).some((key) => key in site.shape),
    );
    expect(sites.flatMap((value) => validate(site, value).faults)).toEqual([]);
  });
});

test.each(pages.flatMap(invocations).filter((words) => words.some((word) => word.startsWith('scenarios/'))))(
  'the example runs: headroom %s %s',
  async (...words) => {
    const { exitCode, stdout, stderr } = await headroom(
      words.map((word) => word.replace(/^(["'])(.*)\1$/, '$2')),
      { cwd: root },
    );
    expect({ exitCode, hasOutput: stdout.length > 0 }, stderr).toEqual({ exitCode: 0, hasOutput: true });
  },
);

test('the references list every command and every route', () => {
  const commands = program.commands.map((command) => command.name());
  expect(commands.filter((name) => !new RegExp(`\\| \`${name}[ \`]`).test(read('docs/cli.md')))).toEqual([]);
  const routes = allRoutes().map(
    ({ method, path }) => `${method.toUpperCase()} ${path.replace(/:(\w+)/g, (_, name) => name.toUpperCase())}`,
  );
  expect(routes.filter((route) => !read('docs/api.md').includes(`\`${route}\``))).toEqual([]);
});
