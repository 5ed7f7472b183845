import { isMapping } from '../../site/documents.js';
import { messageOf, UserError } from '../../model/user-error.js';
import { parse, YAMLParseError } from 'yaml';
import { AnsibleGroups, type Variables } from './ansible-groups.js';

const SECTION = /^\[([^:\]\s]+)(?::(\w+))?\]\s*(?:[#;].*)?$/;
const WORD = /(?:[^\s"'#\\]|\\.|"(?:[^"\\]|\\.)*"|'[^']*')+|#.*|\S/g;
const QUOTED = /\\(.)|"((?:[^"\\]|\\.)*)"|'([^']*)'/g;

/** As a shell splits them, up to a comment. */
function wordsOf(line: string): string[] {
  const words = line.match(WORD)!.filter((word) => !word.startsWith('#'));
  if (words.some((word) => /^["'\\]$/.test(word))) throw new UserError('a quote is left open; close it');
  return words.map((word) =>
    word.replace(
      QUOTED,
      (_, escaped?: string, double?: string, single?: string) =>
        escaped ?? single ?? double!.replace(/\\(["\\])/g, '$1'),
    ),
  );
}

const withoutComment = (line: string): string => line.replace(/("[^"]*"|'[^']*')|\s+#.*/g, '$1');

/** The text is not quoted in the error, since it may be part of a password. */
function assignment(text: string): [string, string] {
  const [, name, value] = /^([^=]+?)\s*=\s*(.*)$/.exec(text) ?? [];
  if (name === undefined) throw new UserError('expected a variable here; write it like rack=a');
  return [name, value!.replace(/^(["'])(.*)\1$/, '$2')];
}

export function parseIniInventory(file: string, text: string): AnsibleGroups {
  const inventory = new AnsibleGroups();
  let [group, kind] = ['ungrouped', 'hosts'];

  function readLine(line: string): void {
    const section = SECTION.exec(line);
    if (section) {
      [group, kind] = [section[1]!, section[2] ?? 'hosts'];
      if (!['hosts', 'children', 'vars'].includes(kind))
        throw new UserError(`":${kind}" is no kind of section; write :children or :vars`);
      inventory.group(group);
    } else if (/^\[[^\]]*\]?$/.test(line))
      throw new UserError('this is not a section; write it like [web], with no spaces');
    else if (kind === 'children') inventory.group(wordsOf(line)[0]!).parents.add(group);
    else if (kind === 'vars')
      Object.assign(inventory.group(group).variables, Object.fromEntries([assignment(withoutComment(line))]));
    else {
      const [pattern, ...variables] = wordsOf(line);
      inventory.addHosts(pattern!, group, Object.fromEntries(variables.map(assignment)));
    }
  }

  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    try {
      if (!/^\s*([#;]|$)/.test(line)) readLine(line.trim());
    } catch (error) {
      throw error instanceof UserError ? new UserError(`${file}:${index + 1}: ${error.message}`, error.kind) : error;
    }
  }
  return inventory;
}

/** Every scalar stays text. Unlike in a site, a key with nothing after it counts: that is how a host is listed. */
export function parseAnsibleYaml(file: string, text: string): unknown {
  try {
    return parse(text, {
      schema: 'failsafe',
      customTags: ['null'],
      merge: true,
      uniqueKeys: false,
      logLevel: 'error',
      prettyErrors: false,
    });
  } catch (error) {
    const line = error instanceof YAMLParseError ? text.slice(0, error.pos[0]).split('\n').length : 1;
    throw new UserError(`${file}:${line}: ${messageOf(error)}; check the indentation, brackets and quotes here`);
  }
}

export function parseYamlInventory(file: string, text: string): AnsibleGroups {
  const inventory = new AnsibleGroups();

  function mappingAt(where: string, value: unknown): Variables {
    if (value === null || value === undefined || isMapping(value)) return value ?? {};
    if (typeof value === 'string' && /\.(hosts|children)$/.test(where) && !/\s/.test(value)) return { [value]: null };
    throw new UserError(`${file}: ${where} must be a mapping; end each name in it with a colon`);
  }

  function readGroup(name: string, settings: unknown, above: readonly string[]): void {
    if (above.includes(name)) throw new UserError(`${file}: the group ${name} holds itself`);
    const { hosts, children, vars, ...others } = mappingAt(name, settings);
    const [unknown] = Object.keys(others);
    if (unknown !== undefined)
      throw new UserError(`${file}: the group ${name} has the key "${unknown}"; a group has hosts, children and vars`);
    Object.assign(inventory.group(name).variables, mappingAt(`${name}.vars`, vars));
    for (const [pattern, own] of Object.entries(mappingAt(`${name}.hosts`, hosts)))
      inventory.addHosts(pattern, name, mappingAt(pattern, own));
    for (const [child, own] of Object.entries(mappingAt(`${name}.children`, children))) {
      inventory.group(child).parents.add(name);
      readGroup(child, own, [...above, name]);
    }
  }

  const top = mappingAt('the inventory', parseAnsibleYaml(file, text));
  if (typeof top.plugin === 'string') {
    throw new UserError(
      `${file} sets up a dynamic inventory; import what "ansible-inventory --list --yaml" prints for it.`,
    );
  }
  for (const [name, settings] of Object.entries(top)) readGroup(name, settings, []);
  return inventory;
}
