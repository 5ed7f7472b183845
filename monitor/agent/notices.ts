/** Says each trouble once, when it begins, and again when it ends. */
export class Notices {
  private readonly standing = new Map<string, string>();

  constructor(private readonly say: (message: string) => void) {}

  raise(topic: string, message: string): void {
    if (this.standing.get(topic) !== message) this.say(message);
    this.standing.set(topic, message);
  }

  clear(topic: string, message: string): void {
    if (this.standing.delete(topic)) this.say(message);
  }
}
