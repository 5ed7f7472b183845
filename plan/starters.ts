import type { Pattern } from '../knowledge/model/plan.js';
import type { PlanSite } from './site.js';

export interface Starter {
  readonly pattern: Pattern;
  readonly title: string;
  readonly description: string;
  /** Entries to put under `operations:`, indented for that place. */
  readonly yaml: string;
}

/** An example of each pattern that fits the site: it names one of its services, and no operation that it has. */
export function starters(site: PlanSite): Starter[] {
  const [first] = site.services.values();
  const service = first?.name ?? 'shop';
  const [calendarName] = Object.keys(site.calendars);
  const calendar = calendarName === undefined ? '' : `, calendar: ${calendarName}`;
  const fresh = (name: string, copy = 1): string => {
    const candidate = `${service}-${name}${copy > 1 ? `-${copy}` : ''}`;
    return Object.hasOwn(site.operations, candidate) ? fresh(name, copy + 1) : candidate;
  };
  const add = (count: string): string =>
    first?.pool
      ? `      - provision: { service: ${service}, count: ${count} }`
      : `      - turn-on: { service: ${service}, power: off, count: ${count} }\n        as: added\n      - join: added`;
  const remove = (how: string): string =>
    `      - ${first?.pool ? 'deprovision' : 'turn-off'}: { service: ${service}, ${how} }`;
  const entry = (name: string, pattern: Pattern, event: string, actions: string, more = ''): string =>
    `  ${fresh(name)}:\n    pattern: ${pattern}\n    event: ${event}\n${more}    actions:\n${actions}\n`;
  const auto = '    approval: auto\n';

  return [
    {
      pattern: 'periodic-customary',
      title: 'Rest at the weekend',
      description:
        'A recurring timer that is skipped when a guard objects. Approving the shutdown also covers the wake-up.',
      yaml: [
        entry('weekend', 'periodic-customary', `{ every: friday, at: 21:00${calendar} }`, remove('count: 2')),
        entry('monday', 'periodic-customary', `{ every: monday, at: 06:00${calendar} }`, add('2')),
      ].join('\n'),
    },
    {
      pattern: 'periodic-compulsory',
      title: 'Follow the working day',
      description:
        'A recurring timer that tells the operators when a guard objects, and keeps trying until the next one.',
      yaml: [
        entry('morning', 'periodic-compulsory', `{ every: business day, at: 07:30${calendar} }`, add('4'), auto),
        entry(
          'night',
          'periodic-compulsory',
          `{ every: business day, at: 22:30${calendar} }`,
          remove('keep: service.min_servers'),
          auto,
        ),
      ].join('\n'),
    },
    {
      pattern: 'non-periodic-customary',
      title: 'Add servers by hand',
      description: 'Runs once: when a person asks, or with { at: 2027-02-06 02:00 } at a set time.',
      yaml: entry(
        'add',
        'non-periodic-customary',
        'manual',
        add('parameters.servers'),
        '    parameters:\n      servers: { type: count, default: 1, max: 10 }\n',
      ),
    },
    {
      pattern: 'error-recovery',
      title: 'Follow the load',
      description: 'A finding, then changes: grow on a shortage and shrink on a surplus.',
      yaml: [
        entry(
          'grow',
          'error-recovery',
          `{ finding: shortage, service: ${service} }`,
          add('finding.servers'),
          '    approval: { auto_up_to: 2 }\n',
        ),
        entry(
          'shrink',
          'error-recovery',
          `{ finding: surplus, service: ${service} }`,
          remove('count: finding.servers'),
        ),
      ].join('\n'),
    },
    {
      pattern: 'notification',
      title: 'Tell the owners',
      description: 'Any event, then only a message. It needs no approval.',
      yaml: entry(
        'tell',
        'notification',
        `{ finding: [cost-drift, leak], service: ${service} }`,
        '      - notify: { to: operators, text: "{finding.summary}" }',
      ),
    },
  ];
}
