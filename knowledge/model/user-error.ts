/** A fault in what the user gave or asked. Its message is shown as it is, with no stack. */
export class UserError extends Error {
  constructor(
    message: string,
    readonly kind:
      'invalid' | 'unauthenticated' | 'missing' | 'conflict' | 'forbidden' | 'too-large' | 'unavailable' = 'invalid',
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
