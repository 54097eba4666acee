/** One figure. Without a target it is there for comparison. */
export interface Row {
  subject: string;
  measure: string;
  result: string;
  target?: string;
  met?: boolean;
}

export const figure = (value: number, digits = 0): string =>
  value.toLocaleString('en-US', { minimumFractionDigits: digits, maximumFractionDigits: digits });

type Judged = Pick<Row, 'result' | 'target' | 'met'>;

export function atMost(value: number, limit: number, unit = '', digits = 0): Judged {
  return { result: figure(value, digits) + unit, target: `at most ${limit}${unit}`, met: value <= limit };
}

/** Progress and detail go to standard error, so that standard output is the table alone. */
export function note(text: string): void {
  console.error(text);
}

/** Markdown, aligned so that it reads in a terminal too. */
export function table(rows: Row[]): string {
  const head = ['case', 'measure', 'result', 'target', 'verdict'];
  const body = rows.map(({ subject, measure, result, target = '', met }, index) => [
    subject === rows[index - 1]?.subject ? '' : subject,
    measure,
    result,
    target,
    met === undefined ? '' : met ? 'met' : '**missed**',
  ]);
  const widths = head.map((_, column) => Math.max(...[head, ...body].map((cells) => cells[column]!.length)));
  return [head, widths.map((width) => '-'.repeat(width)), ...body]
    .map((cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column]!)).join(' | ')} |`)
    .join('\n');
}
