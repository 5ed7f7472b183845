import { siteJsonSchema } from '../../plan/json-schema.js';
import { wholeSitePart } from '../../workflows/loop/site.js';

export const schemaText = (): string => `${JSON.stringify(siteJsonSchema(wholeSitePart), null, 2)}\n`;

export function printSchema(): void {
  process.stdout.write(schemaText());
}
