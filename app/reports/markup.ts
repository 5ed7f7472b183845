/** Text that is already HTML. Anything else put into the `markup` template is escaped. */
export class Markup {
  constructor(readonly text: string) {}
}

type Piece = Markup | string | number | null | undefined | false | readonly Piece[];

function render(piece: Piece): string {
  if (piece instanceof Markup) return piece.text;
  if (Array.isArray(piece)) return piece.map(render).join('');
  if (piece === null || piece === undefined || piece === false) return '';
  return String(piece).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

export const markup = (fixed: TemplateStringsArray, ...pieces: Piece[]): Markup =>
  new Markup(fixed.map((text, index) => text + render(pieces[index])).join(''));
