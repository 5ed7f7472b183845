/** Undoes a start-up in reverse, whether it finished or failed halfway. */
export class Teardown {
  private readonly steps: (() => unknown)[] = [];

  add(step: () => unknown): void {
    this.steps.push(step);
  }

  /** Every step runs, even if an earlier one fails; the first failure is thrown at the end. */
  async run(): Promise<void> {
    const failures: unknown[] = [];
    for (const step of this.steps.splice(0).reverse()) {
      try {
        await step();
      } catch (error) {
        failures.push(error);
      }
    }
    if (failures.length > 0) throw failures[0];
  }
}

/** Runs a start-up, and tears down what it had started if it fails. */
export async function withTeardown<T extends object>(
  start: (teardown: Teardown) => Promise<T>,
): Promise<T & { stop(): Promise<void> }> {
  const teardown = new Teardown();
  try {
    return { ...(await start(teardown)), stop: () => teardown.run() };
  } catch (error) {
    await teardown.run().catch(() => {});
    throw error;
  }
}
