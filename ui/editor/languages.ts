import { SQLDialect, sql } from '@codemirror/lang-sql';
import { yaml, yamlLanguage } from '@codemirror/lang-yaml';
import type { Extension } from '@codemirror/state';
import { yamlCompletion, type Schema } from './yaml-completion.js';

const dialect = SQLDialect.define({
  slashComments: true,
  keywords:
    `all and as at between by case clock daily distinct dstream else end except from group having in intersect is
    istream join left like master matching not now null offset on or partition query range register rows rstream select
    since slide stream table then unbounded union when where seconds minutes hours days`.replace(/\s+/g, ' '),
  types: 'bigint boolean double float int integer timestamp varchar',
  builtin: 'avg count max min stddev sum variance',
});

/** `streams` holds each stream's columns. */
export const cqlSupport = (streams: Record<string, readonly string[]> = {}): Extension =>
  sql({ dialect, schema: streams, defaultTable: 'samples', upperCaseKeywords: true });

export const yamlSupport = (schema: Schema, names: Readonly<Record<string, readonly string[]>>): Extension => [
  yaml(),
  yamlLanguage.data.of({ autocomplete: yamlCompletion(schema, names) }),
];
