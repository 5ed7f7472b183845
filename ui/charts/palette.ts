import { isDark } from '../lib/preferences.js';

export type Hue = 'blue' | 'teal' | 'violet' | 'amber' | 'red' | 'grey';

const resolved = new Map<string, string>();

/** A theme variable as a colour that a canvas takes. */
export function themeColor(variable: string, alpha = 1): string {
  const key = `${isDark.value} ${variable}`;
  if (!resolved.has(key)) {
    const probe = document.body.appendChild(document.createElement('span'));
    probe.style.color = `var(--${variable})`;
    resolved.set(key, getComputedStyle(probe).color);
    probe.remove();
  }
  return resolved.get(key)!.replace('rgb(', 'rgba(').replace(')', `, ${alpha})`);
}

export const hueColor = (hue: Hue, alpha = 1): string => themeColor(`chart-${hue}`, alpha);
export const canvasFont = (): string => `11px ${getComputedStyle(document.body).fontFamily}`;
