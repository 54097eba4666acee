/** One thing that users can rely on, written as `subject: attribute value`. */
export interface Fact {
  subject: string;
  attribute: string;
  /** As JSON, so that values compare as text and fit on one line. */
  value: string;
}

/** A fact for each attribute that is set. A list gives one for each item, so that it can grow. */
export function factsOf(subject: string, attributes: Record<string, unknown>): Fact[] {
  return Object.entries(attributes).flatMap(([attribute, values]) =>
    [values]
      .flat()
      .filter((value) => value !== undefined)
      .map((value) => ({ subject, attribute, value: JSON.stringify(value) })),
  );
}

export function formatFact({ subject, attribute, value }: Fact): string {
  return `${subject}: ${attribute} ${value}`;
}

export function parseFacts(text: string): Fact[] {
  const lines = text.split('\n').filter((line) => line !== '' && !line.startsWith('#'));
  return lines.map((line) => {
    const [, subject, attribute, value] = /^(.+?): (\S+) (.+)$/.exec(line) ?? [];
    if (!subject || !attribute || !value) throw new Error(`expected "subject: attribute value", but got: ${line}`);
    return { subject, attribute, value };
  });
}
