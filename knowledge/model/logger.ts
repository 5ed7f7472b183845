type Write = (fields: object, message: string) => void;

/** Headroom's own diagnostics. */
export interface Logger {
  readonly info: Write;
  readonly warn: Write;
  readonly error: Write;
}
