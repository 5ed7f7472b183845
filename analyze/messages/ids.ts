import { DictionaryBuilder, valueAt, type Batch, type TextColumn } from '../cql/batch.js';
import { re2 } from '../cql/functions/libraries.js';
import type { IdPattern } from './schema.js';

function finderOf({ pattern, id }: IdPattern): (text: string) => string | null {
  const expression = re2().RE2JS.compile(pattern);
  if (id !== undefined) return (text) => (expression.test(text) ? id : null);
  return (text) => {
    const matcher = expression.matcher(text);
    return matcher.find() ? matcher.group(Math.min(1, expression.groupCount())) : null;
  };
}

/** Gives each message without an id that of the first pattern found in its text. */
export function idFiller(patterns: readonly IdPattern[]): (messages: Batch) => Batch {
  const finders = patterns.map(finderOf);
  const idIn = (text: string): string | null => finders.reduce<string | null>((id, find) => id ?? find(text), null);
  return (messages) => {
    const texts = messages.columns.text as TextColumn | undefined;
    if (finders.length === 0 || !texts) return messages;
    const found: (string | null)[] = [];
    const builder = new DictionaryBuilder();
    const codes = new Int32Array(messages.length);
    for (let row = 0; row < messages.length; row++) {
      const text = texts.codes[row]!;
      let id = valueAt(messages.columns.id, row) as string | null;
      if (id === null && text >= 0)
        id = found[text] === undefined ? (found[text] = idIn(texts.dictionary[text]!)) : found[text];
      codes[row] = id === null ? -1 : builder.code(id);
    }
    return { length: messages.length, columns: { ...messages.columns, id: { dictionary: builder.dictionary, codes } } };
  };
}
