import { formatTime } from '../../knowledge/model/format.js';
import { DAY_MS, HOUR_MS } from '../../knowledge/model/time.js';
import { markup, type Markup } from './markup.js';

type Colour = 'load' | 'main' | 'other' | 'bad';

export interface Plot {
  readonly label: string;
  readonly colour: Colour;
  readonly times: readonly number[];
  /** Null breaks the line. */
  readonly values: readonly (number | null)[];
  /** Fills down to these values, or to zero, in place of a line. */
  readonly fillTo?: readonly number[] | 0;
  readonly isDashed?: boolean;
}

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [960, 280, 52, 36, 10, 26];
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

function valueTicks(top: number): number[] {
  const power = 10 ** Math.floor(Math.log10(top / 5));
  const step = power * [1, 2, 5, 10].find((multiple) => top / (power * multiple) <= 6)!;
  return Array.from({ length: Math.floor(top / step) + 1 }, (_, index) => index * step);
}

function timeTicks(from: number, to: number): { time: number; label: string }[] {
  if (to - from > 100 * DAY_MS) {
    const months = [1, 2, 3, 6, 12].find((count) => to - from <= 10 * 31 * DAY_MS * count) ?? 12;
    const year = new Date(from).getUTCFullYear();
    return Array.from({ length: 24 }, (_, index) => Date.UTC(year, index * months))
      .filter((time) => from <= time && time <= to)
      .map((time) => ({ time, label: formatTime(time).slice(0, 7) }));
  }
  const step =
    HOUR_MS *
    [1 / 60, 1 / 12, 1 / 4, 1, 2, 6, 12, 24, 48, 168, 336].find((hours) => to - from <= 10 * HOUR_MS * hours)!;
  const first = Math.ceil(from / step) * step;
  return Array.from({ length: Math.floor((to - first) / step) + 1 }, (_, index) => {
    const time = Math.round(first + index * step);
    return { time, label: time % DAY_MS === 0 ? formatTime(time).slice(0, 10) : formatTime(time).slice(11, 16) };
  });
}

/** The indexes of each unbroken run of values. */
function runsOf(values: Plot['values']): number[][] {
  const runs: number[][] = [[]];
  values.forEach((value, index) => (value === null ? runs.push([]) : runs.at(-1)!.push(index)));
  return runs.filter((run) => run.length > 0);
}

/** Values over time as inline SVG. What is above `ceiling` is cut off. */
export function chart(description: string, plots: readonly Plot[], ceiling = Infinity): Markup {
  const times = plots.flatMap((plot) => plot.times);
  const from = Math.min(...times);
  const to = Math.max(from + 60_000, ...times);
  const top = 1.05 * Math.min(ceiling, Math.max(...plots.flatMap((plot) => plot.values.map(Number)))) || 1;
  const x = (time: number): string => (LEFT + ((time - from) / (to - from)) * (WIDTH - LEFT - RIGHT)).toFixed(1);
  const y = (value: number): string => (HEIGHT - BOTTOM - (value / top) * (HEIGHT - TOP - BOTTOM)).toFixed(1);

  const draw = ({ times: at, values, fillTo, colour, isDashed }: Plot): Markup => {
    const outline = runsOf(values).map((run) => {
      const along = run.map((index) => `${x(at[index]!)},${y(Math.min(values[index]!, 10 * top))}`);
      const back =
        fillTo === undefined
          ? []
          : run.toReversed().map((index) => `${x(at[index]!)},${y(fillTo ? fillTo[index]! : 0)}`);
      return `M${[...along, ...back].join('L')}`;
    });
    const paint =
      fillTo === undefined
        ? `fill:none;stroke:var(--${colour});stroke-width:1.4;stroke-linejoin:round${isDashed ? ';stroke-dasharray:6 4' : ''}`
        : `fill:var(--${colour});opacity:${fillTo ? 0.18 : 0.45}`;
    return markup`<path d="${outline.join('')}" style="${paint}"/>`;
  };
  const key = ({ label, colour, fillTo }: Plot): Markup =>
    markup`<i style="background:var(--${colour})${fillTo === undefined ? '' : ';opacity:.4;height:10px;margin-bottom:0'}"></i>${label}`;

  return markup`<figure><svg viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label="${description}">
${valueTicks(top).map((value) => markup`<path d="M${LEFT},${y(value)}H${WIDTH - RIGHT}" style="stroke:var(--line)"/><text x="${LEFT - 8}" y="${y(value)}" dy="4" text-anchor="end">${compact.format(value)}</text>`)}
${timeTicks(from, to).map(({ time, label }) => markup`<text x="${x(time)}" y="${HEIGHT - 6}" text-anchor="middle">${label}</text>`)}
${plots.map(draw)}</svg><figcaption>${description}${plots.map(key)}</figcaption></figure>`;
}
