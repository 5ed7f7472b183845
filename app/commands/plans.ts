import { InvalidArgumentError, Option, type Command } from 'commander';
import { planStates } from '../../knowledge/model/plan.js';
import { asClient } from '../cli/client-options.js';
import { examples, limitOption } from '../cli/options.js';
import type * as work from '../cli/plans.js';

const load = (): Promise<typeof work> => import('../cli/plans.js');

const commentOption = (): Option => new Option('--comment <text>', 'why, for the audit trail');
const quietOption = (): Option =>
  new Option('--quiet <duration>', 'how long the same proposal is not made again (default: 1h)');
const waitOption = (): Option => new Option('--wait', 'follow the plan to its end; exit 1 unless it succeeds');

function parameter(text: string, earlier: [string, string][] = []): [string, string][] {
  const [, name, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError('Write a parameter like memory=6GiB.');
  if (earlier.some(([given]) => given === name)) throw new InvalidArgumentError(`${name} is given twice.`);
  return [...earlier, [name, value!]];
}

export function register(program: Command): void {
  asClient(program.command('plans').description('list plans, newest first, or show one'))
    .argument('[id]', 'show this plan, with its reasons and steps')
    .addOption(new Option('--state <states...>', 'only plans in these states').choices(planStates))
    .option('--service <name>', "only this service's")
    .option('--operation <name>', "only this operation's")
    .option('--finding <id>', 'only those that answer this finding')
    .addOption(limitOption())
    .addOption(waitOption())
    .addHelpText(
      'after',
      examples(
        'headroom plans --state awaiting-approval',
        'headroom plans ID',
        'headroom plans ID --wait --format json',
      ),
    )
    .action(async (id: string | undefined, options: work.ListOptions) => (await load()).showPlans(id, options));

  asClient(program.command('approve').description('approve a plan').argument('<id>'))
    .option('--digest <digest>', 'refuse unless the plan has this digest')
    .addOption(commentOption())
    .addOption(waitOption())
    .addHelpText(
      'after',
      examples('headroom approve ID', 'headroom approve ID --digest DIGEST --comment "checked the rack" --wait'),
    )
    .action(async (id: string, options: work.AnswerOptions) => (await load()).answerPlan('approve', id, options));

  asClient(program.command('reject').description('reject a plan, and quiet the proposal').argument('<id>'))
    .addOption(commentOption())
    .addOption(quietOption())
    .addHelpText('after', examples('headroom reject ID --comment "this is a load test" --quiet 4h'))
    .action(async (id: string, options: work.AnswerOptions) => (await load()).answerPlan('reject', id, options));

  asClient(program.command('cancel').description('stop a plan, and undo what it has done').argument('<id>'))
    .option('--keep', 'keep what is done, and only rejoin drained servers')
    .addOption(commentOption())
    .addOption(quietOption())
    .option('--wait', 'follow the undo to its end; exit 1 if it fails')
    .addHelpText('after', examples('headroom cancel ID --comment "wrong rack" --wait', 'headroom cancel ID --keep'))
    .action(async (id: string, options: work.AnswerOptions) => (await load()).answerPlan('cancel', id, options));

  asClient(program.command('run').description('plan an operation now; it then needs its usual approval'))
    .argument('<operation>')
    .argument('[parameters...]', 'each written NAME=VALUE', parameter, [])
    .addOption(new Option('--dry-run', 'only show what it would do').conflicts('wait'))
    .option('--key <key>', 'a run that is repeated with the same key makes no second plan')
    .addOption(waitOption())
    .addHelpText(
      'after',
      examples('headroom run resize-api memory=6GiB --dry-run', 'headroom run files-morning --wait'),
    )
    .action(async (operation: string, parameters: [string, string][], options: work.RunOptions) =>
      (await load()).runOperation(operation, Object.fromEntries(parameters), options),
    );
}
