import { formatPercent } from '../../knowledge/model/format.js';
import { Markup, markup } from './markup.js';

const style = new Markup(`
:root { color-scheme: light dark; --ink: light-dark(#1c2330, #e4e8ef); --faint: light-dark(#5b6678, #9aa5b6);
  --line: light-dark(#dfe3ea, #333c4b); --wash: light-dark(#f4f6f9, #1c222c); --load: light-dark(#8793a6, #78869b);
  --main: light-dark(#0b66c3, #62adf7); --other: light-dark(#b85c00, #f0a050); --bad: light-dark(#c22a2a, #ff8080); }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: light-dark(#fff, #12161d);
  max-width: 980px; margin: 2.5rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.7rem; margin: 0; } h2 { font-size: 1.2rem; margin: 2.2rem 0 .5rem; }
.faint, th, dt, figcaption { color: var(--faint); } .bad { color: var(--bad); font-weight: 600; }
.wide { overflow-x: auto; } table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { padding: .4rem .6rem; text-align: right; border-bottom: 1px solid var(--line); white-space: nowrap; }
th { font-weight: 500; font-size: .85rem; } th:first-child, td:first-child { text-align: left; }
dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(190px, 1fr)); gap: .7rem; margin: 1rem 0; }
dl div { background: var(--wash); border-radius: 8px; padding: .7rem .9rem; }
dt { font-size: .85rem; } dd { margin: 0; font-size: 1.35rem; font-weight: 600; }
dd small { display: block; font-size: .8rem; font-weight: 400; color: var(--faint); }
figure { margin: .5rem 0; break-inside: avoid; } svg { width: 100%; display: block; }
svg text { font-size: 12px; fill: var(--faint); } figcaption { font-size: .85rem; }
figcaption i { display: inline-block; width: 14px; height: 4px; margin: 0 .35rem 3px 1rem; }
`);

/** A whole page that loads nothing and runs nothing. */
export const page = (title: string, subtitle: string, body: Markup): string =>
  markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title}</title><style>${style}</style></head>
<body><main><h1>${title}</h1><p class="faint">${subtitle}</p>${body}</main></body></html>
`.text;

export type Cell = Markup | string | null;

export const table = (headings: readonly string[], rows: readonly (readonly Cell[])[]): Markup =>
  markup`<div class="wide"><table><thead><tr>${headings.map((heading) => markup`<th>${heading}</th>`)}</tr></thead>
<tbody>${rows.map((row) => markup`<tr>${row.map((cell) => markup`<td>${cell ?? '–'}</td>`)}</tr>\n`)}</tbody></table></div>`;

/** Large figures, each with a label and a line of detail. Those with no value are left out. */
export const tiles = (items: readonly (readonly [label: string, value: Cell, detail?: Cell])[]): Markup =>
  markup`<dl>${items.map(([label, value, detail]) => value !== null && markup`<div><dt>${label}</dt><dd>${value}<small>${detail}</small></dd></div>`)}</dl>`;

export const list = (notes: readonly string[]): Markup =>
  markup`${notes.length > 0 && markup`<ul class="faint">${notes.map((note) => markup`<li>${note}</li>`)}</ul>`}`;

export const warnIf = (isBad: boolean, text: string | null): Cell =>
  isBad ? markup`<span class="bad">${text}</span>` : text;

export const amount = (value: number | null, unit: string | null = null): string | null =>
  value === null
    ? null
    : `${value.toLocaleString('en', Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 })}${unit ? ` ${unit}` : ''}`;

export const percent = (share: number | null): string | null => (share === null ? null : formatPercent(share));

export const period = (from: string, to: string): string =>
  `${from.slice(0, 16).replace('T', ' ')} to ${to.slice(0, 16).replace('T', ' ')} UTC`;
