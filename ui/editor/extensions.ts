import { autocompletion, closeBrackets, closeBracketsKeymap, insertBracket } from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { bracketMatching, syntaxHighlighting } from '@codemirror/language';
import { lintGutter, lintKeymap, type Diagnostic } from '@codemirror/lint';
import type { Extension, Text } from '@codemirror/state';
import { EditorView, highlightActiveLine, keymap, lineNumbers } from '@codemirror/view';
import { classHighlighter } from '@lezer/highlight';

export interface Fault {
  readonly line: number;
  readonly column: number;
  readonly message: string;
}

/** Left to itself, Chromium types over a selection by making inline styles, which the content security policy refuses. */
const typeOverSelection = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, { state, dispatch }) {
    if (inputType !== 'insertText' || !data || state.readOnly || state.selection.main.empty) return false;
    dispatch(insertBracket(state, data) ?? state.update(state.replaceSelection(data), { userEvent: 'input.type' }));
    return true;
  },
});

/** Tab is left alone, so that the keyboard can always leave the editor. */
export const editing = (label: string): Extension => [
  EditorView.cspNonce.of(document.querySelector<HTMLMetaElement>('meta[name="csp-nonce"]')?.content ?? ''),
  EditorView.contentAttributes.of({ 'aria-label': label, tabindex: '0' }),
  lintGutter(),
  lineNumbers(),
  highlightActiveLine(),
  history(),
  typeOverSelection,
  bracketMatching(),
  closeBrackets(),
  autocompletion({ icons: false }),
  syntaxHighlighting(classHighlighter),
  keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap, ...lintKeymap]),
];

export const lineAt = (text: Text, number: number): ReturnType<Text['line']> =>
  text.line(Math.max(1, Math.min(number, text.lines)));

/** Underlines the word at which a fault begins. */
export function diagnosticOf(text: Text, { line, column, message }: Fault): Diagnostic {
  const { from: start, to: end } = lineAt(text, line);
  const from = Math.min(start + column - 1, end);
  return { from, to: from + /^[^\s:,]*/.exec(text.sliceString(from, end))![0].length, severity: 'error', message };
}
