import * as z from 'zod';
import { type Rule, rules } from '../fields.ts';

const NICKNAME = '@(hourly|daily|midnight|weekly|monthly|yearly|annually)';

/** A list of `*`, values and ranges, each with or without a step. `special` is what else this field takes. */
function listOf(value: string, special?: string): string {
  const item = `(([*?]|(${value})(-(${value}))?)(/[1-9][0-9]?)?${special ? `|${special}` : ''})`;
  return `${item}(,${item})*`;
}

const DAY = '0?[1-9]|[12][0-9]|3[01]';
const WEEKDAY = '[0-7]|sun|mon|tue|wed|thu|fri|sat';
const FIELDS = [
  { name: 'minute', takes: '0 to 59', pattern: listOf('[0-5]?[0-9]') },
  { name: 'hour', takes: '0 to 23', pattern: listOf('[01]?[0-9]|2[0-3]') },
  { name: 'day of the month', takes: '1 to 31, or L for the last', pattern: listOf(DAY, 'L') },
  {
    name: 'month',
    takes: '1 to 12, or JAN to DEC',
    pattern: listOf('0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec'),
  },
  {
    name: 'day of the week',
    takes: '0 to 7, SUN to SAT, or a form such as 2#2 for the second Tuesday',
    pattern: listOf(WEEKDAY, `(${WEEKDAY})#[1-5L]`),
  },
];

const FIVE_FIELDS = '^ *[^ ]+( +[^ ]+){4} *$';
const SHAPE = {
  pattern: `${FIVE_FIELDS}|^${NICKNAME}$`,
  message:
    'must have five fields (minute, hour, day of the month, month, day of the week), such as "0 22 * * 1-5"; a time zone goes in timeZone',
};
const FIELD_CHECKS = FIELDS.map(({ name, takes, pattern }, index) => ({
  pattern: `^ *([^ ]+ +){${index}}${pattern}( |$)`,
  message: `field ${index + 1}, the ${name}, takes ${takes}, with *, lists, ranges and steps`,
}));

const CRON_RULES: Rule[] = [
  { rule: `self.matches('${SHAPE.pattern}')`, message: SHAPE.message },
  ...FIELD_CHECKS.map(({ pattern, message }) => ({
    rule: `!self.matches('${FIVE_FIELDS}') || self.matches('(?i)${pattern}')`,
    message,
  })),
];

function syntaxFault(line: string): string | undefined {
  if (!new RegExp(SHAPE.pattern).test(line)) return SHAPE.message;
  if (!new RegExp(FIVE_FIELDS).test(line)) return undefined;
  return FIELD_CHECKS.find(({ pattern }) => !new RegExp(pattern, 'i').test(line))?.message;
}

/** The syntax only. Whether the line ever matches a date is for the controller to say. */
export function cronLine(description: string): z.ZodString {
  return z
    .string()
    .max(256)
    .superRefine((line, context) => {
      const fault = syntaxFault(line);
      if (fault) context.addIssue(fault);
    })
    .meta({ description, ...rules(...CRON_RULES) });
}
