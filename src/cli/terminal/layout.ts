// Text from the cluster reaches a terminal only through these functions, which take its control characters out.
import truncate from 'cli-truncate';
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import { printable } from '../../api/text.ts';
import type { Screen } from './screen.ts';

const GAP = '  ';
/** The last column holds sentences. The others give way, so that it has this share of the width. */
const LAST_COLUMN_SHARE = 0.35;

export type Tint = (text: string) => string;

export interface Row {
  cells: string[];
  tints?: (Tint | undefined)[];
}

/** The library can give a column too many where it cuts through a wide character. */
function cut(line: string, width: number, position: 'middle' | 'end'): string {
  for (let columns = width; ; columns--) {
    const short = truncate(line, columns, { position });
    if (stringWidth(short) <= width) return short;
  }
}

/** Cuts from the middle: names of nodes tend to differ at their ends. */
export function shorten(text: string, width: number): string {
  return cut(printable(text), Math.floor(width), 'middle');
}

/** Exactly `width` columns. */
export function cell(text: string, width: number): string {
  const short = shorten(text, width);
  return short + ' '.repeat(Math.max(0, width - stringWidth(short)));
}

export function widest(texts: string[]): number {
  return texts.reduce((most, text) => Math.max(most, stringWidth(printable(text))), 0);
}

export function wrap(text: string, width: number, mostLines = Infinity): string[] {
  const line = printable(text);
  if (stringWidth(line) <= width) return [line];
  const lines = wrapAnsi(line, width, { hard: true }).split('\n');
  if (lines.length <= mostLines) return lines;
  return [...lines.slice(0, mostLines - 1), cut(lines.slice(mostLines - 1).join(' '), width, 'end')];
}

/** Columns as kubectl prints them. The last one wraps, onto at most `linesPerRow` lines. */
export function table(screen: Screen, headings: string[], rows: Row[], linesPerRow = Infinity): string[] {
  const all = [{ cells: headings, tints: headings.map(() => screen.paint.dim) }, ...rows];
  const last = headings.length - 1;
  const widths = headings.slice(0, last).map((_, index) => widest(all.map(({ cells }) => cells[index] ?? '')));
  const indent = (): number => widths.reduce((sum, width) => sum + width + GAP.length, 0);
  while (indent() > screen.width * (1 - LAST_COLUMN_SHARE)) {
    const longest = Math.max(...widths);
    widths[widths.indexOf(longest)] = longest - 1;
  }

  return all.flatMap(({ cells, tints = [] }) => {
    const tinted = (text: string, index: number): string => tints[index]?.(text) ?? text;
    const head = widths.map((width, index) => tinted(cell(cells[index] ?? '', width), index) + GAP).join('');
    return wrap(cells[last] ?? '', screen.width - indent(), linesPerRow).map((line, index) =>
      ((index === 0 ? head : ' '.repeat(indent())) + tinted(line, last)).trimEnd(),
    );
  });
}

/** Joins the sections that have lines, with an empty line between them. */
export function sections(...parts: string[][]): string[] {
  return parts.filter((lines) => lines.length > 0).flatMap((lines, index) => (index === 0 ? lines : ['', ...lines]));
}

/** As much of each row as fits in `height` lines, and then as many rows. */
export function tableWithin(
  screen: Screen,
  headings: string[],
  rows: Row[],
  height: number,
  rest: string,
  mostLinesPerRow = 6,
): string[] {
  if (rows.length === 0) return [];
  if (rows.length < height) {
    for (let linesPerRow = mostLinesPerRow; linesPerRow > 0; linesPerRow--) {
      const lines = table(screen, headings, rows, linesPerRow);
      if (lines.length <= height) return lines;
    }
  }
  const shown = rows.slice(0, Math.max(height - 2, 1));
  const more =
    rows.length > shown.length
      ? wrap(`and ${rows.length - shown.length} more ${rest}`, screen.width, 1).map(screen.paint.dim)
      : [];
  return [...table(screen, headings, shown, 1), ...more];
}
