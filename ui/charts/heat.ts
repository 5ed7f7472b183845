import type { HeatMeasure, Condition } from '../../app/api/types.js';
import { themeColor } from './palette.js';

interface Scale {
  readonly label: string;
  /** What the value is a share of. */
  readonly of: string;
  /** Where each colour after the first begins, in percent. */
  readonly steps: readonly number[];
}

const use = [25, 50, 75, 90];

export const heatScales: Record<HeatMeasure, Scale> = {
  load: { label: 'Load', of: 'of what it can carry', steps: use },
  cpu: { label: 'CPU', of: 'CPU', steps: use },
  memory: { label: 'Memory', of: 'of its memory', steps: use },
  cost: { label: 'Cost', of: 'of the design’s cost per transaction', steps: [75, 90, 110, 130] },
};

export interface Grid {
  readonly pitch: number;
  readonly columns: number;
  readonly rows: number;
  readonly isWide: boolean;
}

const TARGET_HEIGHT_PX = 260;
const LEAST_BLOCK_PX = 250;
const MOST_BLOCK_HEIGHT_PX = 180;
export const BLOCK_GAP_PX = 20;

/** Services stand side by side in columns of one width; a service too large for its column takes the whole row. */
export function gridsFor(sizes: readonly number[], width: number): { across: number; grids: Grid[] } {
  const total = sizes.reduce((sum, size) => sum + size, 0);
  // Cells shrink as the fleet grows, so that all of it can be taken in at once.
  const pitch = Math.max(6, Math.min(total > 40 ? 22 : 32, Math.floor(Math.sqrt((width * TARGET_HEIGHT_PX) / total))));
  const across = Math.max(
    1,
    Math.min(sizes.length, Math.floor((width + BLOCK_GAP_PX) / (LEAST_BLOCK_PX + BLOCK_GAP_PX))),
  );
  const narrow = Math.floor(((width + BLOCK_GAP_PX) / across - BLOCK_GAP_PX) / pitch);
  const grids = sizes.map((size) => {
    const isWide = Math.ceil(size / narrow) * pitch > MOST_BLOCK_HEIGHT_PX;
    const columns = isWide ? Math.floor(width / pitch) : narrow;
    return { pitch, columns, rows: Math.ceil(size / columns), isWide };
  });
  return { across, grids };
}

export function paint(
  canvas: HTMLCanvasElement,
  { pitch, columns, rows }: Grid,
  cells: { values: readonly (number | null)[]; states: readonly Condition[] },
  { steps }: Scale,
): void {
  canvas.width = columns * pitch * devicePixelRatio;
  canvas.height = rows * pitch * devicePixelRatio;
  const context = canvas.getContext('2d')!;
  context.scale(devicePixelRatio, devicePixelRatio);
  const size = pitch - Math.ceil(pitch / 9);
  const heats = [0, 1, 2, 3, 4].map((level) => themeColor(`heat-${level}`));
  const [resting, unknown] = [themeColor('line'), themeColor('heat-unknown')];
  cells.values.forEach((value, index) => {
    const [x, y] = [(index % columns) * pitch, Math.floor(index / columns) * pitch];
    const isResting = cells.states[index] === 'off' || cells.states[index] === 'maintenance';
    context.fillStyle =
      value === null ? (isResting ? resting : unknown) : heats[steps.findLastIndex((step) => value >= step) + 1]!;
    if (pitch < 12) return context.fillRect(x, y, size, size);
    context.beginPath();
    context.roundRect(x, y, size, size, pitch / 6);
    context.fill();
  });
}
