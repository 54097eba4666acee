import * as z from 'zod';
import { amount, rules, selector } from '../fields.ts';

const TIME = '^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]+)?(Z|[+-][0-9]{2}:[0-9]{2})$';

/** Not `format: date-time`, whose refusal does not say what to write. */
function time(description: string): z.ZodString {
  const message = 'must be a date and time with its offset, such as "2030-12-20T00:00:00Z"';
  // The conversion fails for a day that does not exist.
  const rule = `self.matches('${TIME}') && timestamp(self) == timestamp(self)`;
  return z
    .string()
    .max(40)
    .refine((text) => z.iso.datetime({ offset: true }).safeParse(text).success, message)
    .meta({ description, ...rules({ rule, message }) });
}

const freeze = z
  .object({
    reason: z.string().min(1).max(256).describe('Why. Runs that wait for it show these words.'),
    from: time('When it begins. Default: at once.').optional(),
    until: time('When it ends. Default: when it is removed.').optional(),
  })
  .meta(
    rules({
      rule: '!has(self.from) || !has(self.until) || timestamp(self.from) < timestamp(self.until)',
      message: 'until must be later than from; correct one of them',
    }),
  );

export const policySpecSchema = z
  .object({
    selector: selector('The Nodes that it applies to. Default: every Node.').optional(),
    maxUnavailable: amount(
      'How many of the selected Nodes may be held by any run, or be unhealthy, at once: a number, or a percentage of them rounded down to at least 1. Default: no limit.',
      1,
    ).optional(),
    freezes: z.array(freeze).max(100).optional().describe('Times in which no run starts a selected Node.'),
  })
  .describe('Limits that every run keeps to.');

export type PolicySpec = z.output<typeof policySpecSchema>;
