import { Option, type Command } from 'commander';
import { policyNames } from '../../scenarios/backtest/policy-names.js';
import { withLoadOptions, withWhatIfs } from '../cli/load-options.js';
import { examples, formatOption } from '../cli/options.js';

export function register(program: Command): void {
  const command = program
    .command('backtest')
    .description('replay recorded load through the live policy, planner and guards, beside other autoscalers')
    .requiredOption('--service <name>', 'the service whose load it is');
  withLoadOptions(command, '28 days', 'steps')
    .addOption(new Option('--policy <name>', 'replay one policy, and not all').choices(policyNames))
    .option('--target <percent>', 'the use that hpa and target-tracking aim at (default: 70%)')
    .option('--unserved <percent>', 'what if this were the objective')
    .option('--reserve <servers>', 'what if this were the reserve')
    .option('--boot <duration>', 'what if servers took this long to boot')
    .option('--capacity <transactions>', 'what if one server carried this much')
    .option('--growth <percent>', 'what if all load were this much higher')
    .option('--steps <file>', 'write time,demand,powered,serving for each minute of the first policy')
    .option('--html <file>', 'write a report with plots')
    .addOption(formatOption())
    .addHelpText(
      'after',
      examples(
        'headroom backtest site --service shop --demand load.csv --html backtest.html',
        'headroom backtest site --service shop --prometheus --from now-14d',
        'headroom backtest --service shop --url https://headroom.example.com',
        'headroom backtest site --service shop --data .headroom --unserved 0.01% --growth 50%',
      ),
    )
    .action(async (site, options) =>
      (await import('../cli/backtest.js')).backtest(site, await withWhatIfs(command, options)),
    );
}
