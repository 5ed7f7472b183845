import { Option, type Command } from 'commander';
import { findingKinds } from '../../knowledge/model/finding.js';
import type { FindingView } from '../api/views/finding.js';
import { asClient, connect, type ClientOptions } from '../cli/client-options.js';
import { examples, limitOption } from '../cli/options.js';

type ListOptions = ClientOptions & { all?: boolean; closed?: boolean; service?: string; kind?: string; limit: number };
type MarkOptions = ClientOptions & { comment?: string; for?: string };

const pathOf = (id: string): string => `/api/v1/findings/${encodeURIComponent(id)}`;

/** A closed finding's summary is its last report, which reads as if it still held. */
const inTense = (finding: FindingView): FindingView =>
  finding.state === 'closed' ? { ...finding, summary: `Ended. Its last report: ${finding.summary}` } : finding;

export function register(program: Command): void {
  const findings = program
    .command('findings')
    .description('list, acknowledge and silence findings')
    .addHelpText(
      'after',
      examples(
        'headroom findings --service shop',
        'headroom findings --all --kind leak --format jsonl',
        'headroom findings silence ID --for 2h --comment "fix is rolling out"',
      ),
    );

  asClient(findings.command('list', { isDefault: true }).description('list the open findings, newest first'))
    .option('--all', 'closed ones too')
    .addOption(new Option('--closed', 'only closed ones').conflicts('all'))
    .option('--service <name>', "only this service's")
    .addOption(new Option('--kind <kind>', 'only this kind').choices(findingKinds))
    .addOption(limitOption())
    .addHelpText('after', examples('headroom findings list --closed --service shop'))
    .action(async ({ all, closed, service, kind, limit, ...options }: ListOptions) => {
      const { client, printRows } = await connect(options);
      const items = await client.list<FindingView>(
        '/api/v1/findings',
        { state: all ? undefined : closed ? 'closed' : 'open', service, kind },
        limit,
      );
      printRows(options.format === 'table' ? items.map(inTense) : items, options.format, {
        columns: ['id', 'opened', 'state', 'kind', 'cause', 'service', 'summary'],
        empty: all || closed ? 'No findings.' : 'No open findings.',
      });
    });

  asClient(findings.command('show').description('one finding, with its evidence').argument('<id>'))
    .addHelpText('after', examples('headroom findings show ID --format json'))
    .action(async (id: string, options: ClientOptions) => {
      const { client, printRecord } = await connect(options);
      const finding = await client.get<FindingView>(pathOf(await client.fullId('finding', id)));
      printRecord(options.format === 'table' ? inTense(finding) : finding, options.format);
    });

  const marking = (action: string, description: string, example: string): Command =>
    asClient(findings.command(action).description(description).argument('<id>'))
      .option('--comment <text>', 'why, for the audit trail')
      .addHelpText('after', examples(`headroom findings ${action} ID ${example}`))
      .action(async (id: string, options: MarkOptions) => {
        const { client, printRecord } = await connect(options);
        printRecord(
          await client.send<FindingView>('POST', `${pathOf(await client.fullId('finding', id))}/${action}`, {
            comment: options.comment,
            for: options.for,
          }),
          options.format,
        );
      });
  marking('acknowledge', 'say that someone is looking at a finding', '--comment "on it"');
  marking('silence', 'keep a finding from triggering operations', '--for 2h').requiredOption(
    '--for <duration>',
    'how long, such as 2h; 0 ends the silence',
  );
}
