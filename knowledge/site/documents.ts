import { isMap, isScalar, isSeq, LineCounter, parseAllDocuments, visit, type Document } from 'yaml';
import { messageOf } from '../model/user-error.js';
import type { SitePath } from './schema.js';

export interface Place {
  readonly file: string;
  readonly line: number;
  readonly column: number;
}

export interface PlacedFault extends Place {
  readonly message: string;
}

export interface YamlDocument {
  readonly value: unknown;
  /** The deepest key or item on the path that this document has, and how deep that is. */
  locate(path: SitePath): Place & { readonly depth: number };
}

export const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function offsetOf(document: Document, path: SitePath): { offset: number; depth: number } {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  let depth = 0;
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    const marker = isSeq(node) && typeof step === 'number' ? node.items[step] : pair?.key;
    if (marker === undefined) break;
    offset = (marker as { range?: number[] }).range?.[0] ?? offset;
    node = pair ? pair.value : marker;
    depth++;
  }
  return { offset, depth };
}

// The parser's own check takes quadratic time, which a site of listed servers feels.
function repeatedKeys(document: Document): { key: unknown; offset: number }[] {
  const repeated: { key: unknown; offset: number }[] = [];
  visit(document, {
    Map(_, { items }) {
      const seen = new Set<unknown>();
      for (const { key } of items) {
        if (!isScalar(key)) continue;
        if (seen.has(key.value)) repeated.push({ key: key.value, offset: key.range![0] });
        seen.add(key.value);
      }
    },
  });
  return repeated;
}

/** Under these, a key left out widens a selection or lifts a limit, so a blank is never read as one left out. */
const NO_BLANKS_UNDER = ['operations', 'rules', 'freeze_windows', 'tests'];

/** A section with nothing under it, as commenting lines out leaves it, is left out. Other blanks are reported. */
function withoutBlanks(value: unknown, path: SitePath, report: (path: SitePath) => void): unknown {
  if (Array.isArray(value)) return value.map((item, index) => withoutBlanks(item, [...path, index], report));
  if (isMapping(value)) {
    const entries = Object.entries(value).map(([key, item]) => [key, withoutBlanks(item, [...path, key], report)]);
    return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
  }
  if (value !== null) return value;
  if (path.length === 2 && path[0] === 'services') return {};
  if (typeof path.at(-1) === 'number' || (path.length > 1 && NO_BLANKS_UNDER.includes(String(path[0])))) report(path);
  return undefined;
}

/** Text pasted from a page or a chat has no-break spaces where YAML needs spaces. Every character keeps its place. */
const withPlainSpaces = (text: string): string =>
  text.replace(/\r(?!\n)/g, '\n').replace(/(?<=^|[:,{[-]) *\u00a0[ \u00a0]*/gm, (spaces) => ' '.repeat(spaces.length));

interface ParsedYaml {
  readonly documents: readonly YamlDocument[];
  readonly faults: readonly PlacedFault[];
}

function parseAfresh(file: string, text: string): ParsedYaml {
  const lineCounter = new LineCounter();
  const placeOf = (offset: number): Place => {
    const { line, col } = lineCounter.linePos(offset);
    return { file, line: Math.max(1, line), column: Math.max(1, col) };
  };
  const options = { schema: 'failsafe', customTags: ['null' as const], merge: true, lineCounter, prettyErrors: false };
  const documents: YamlDocument[] = [];
  const faults: PlacedFault[] = [];
  for (const document of parseAllDocuments(withPlainSpaces(text), {
    ...options,
    uniqueKeys: false,
    logLevel: 'silent',
  })) {
    const [error] = document.errors;
    if (error) {
      faults.push({
        ...placeOf(error.pos[0]),
        message: `${error.message}; check the indentation, brackets and quotes here`,
      });
      continue;
    }
    for (const { key, offset } of repeatedKeys(document)) {
      faults.push({ ...placeOf(offset), message: `"${key}" is written twice; keep one of the two` });
    }
    try {
      const locate: YamlDocument['locate'] = (path) => {
        const { offset, depth } = offsetOf(document, path);
        return { ...placeOf(offset), depth };
      };
      const value = withoutBlanks(document.toJS({ maxAliasCount: 10_000 }), [], (path) => {
        const { line, column } = locate(path);
        const what = typeof path.at(-1) === 'number' ? 'this item' : `"${path.at(-1)}"`;
        faults.push({ file, line, column, message: `${what} has no value; give one, or remove it` });
      });
      if (value !== undefined) documents.push({ value, locate });
    } catch (error) {
      faults.push({ ...placeOf(document.range[0]), message: `${messageOf(error)}; check the anchors and aliases` });
    }
  }
  return { documents, faults };
}

const LARGE_FILE = 100_000;
const largeFiles = new Map<string, ParsedYaml & { readonly text: string }>();

/** A syntax tree is many times its file's size, so it is let go, and made again for a fault that lies in it. */
function withoutTrees(file: string, text: string, parsed: ParsedYaml): ParsedYaml {
  let trees = new WeakRef(parsed);
  const locateIn = (index: number, path: SitePath): ReturnType<YamlDocument['locate']> => {
    const whole = trees.deref() ?? parseAfresh(file, text);
    trees = new WeakRef(whole);
    return whole.documents[index]!.locate(path);
  };
  const documents = parsed.documents.map(({ value, locate }, index): YamlDocument => {
    const start = locate([]);
    return { value, locate: (path) => (isMapping(value) && String(path[0]) in value ? locateIn(index, path) : start) };
  });
  return { documents, faults: parsed.faults };
}

/** Parses a file with every scalar kept as text. A long list of servers is not parsed again for an edit of another file. */
export function parseYaml(file: string, text: string): ParsedYaml {
  if (text.length < LARGE_FILE) return parseAfresh(file, text);
  if (largeFiles.get(file)?.text !== text)
    largeFiles.set(file, { ...withoutTrees(file, text, parseAfresh(file, text)), text });
  return largeFiles.get(file)!;
}
