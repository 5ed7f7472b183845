/** What is wrong with a row. The reader adds the file and the line. */
export class RowFault extends Error {}

export const MAX_ROW_BYTES = 2 ** 20;

export const quote = (text: string): string => JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);
