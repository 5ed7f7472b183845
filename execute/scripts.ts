import path from 'node:path';

/** These take a script as their first operand, or after an option such as -c. */
const INTERPRETERS =
  /^((ba|da|z|k|a|c|tc)?sh|fish|su|runuser|flock|python[\d.]*|perl|ruby|node|php|lua[\d.]*|[gmn]?awk|sed|psql|mysql|mariadb|sqlite3|mongosh|osascript)$/;
/** These join their arguments, and hand them to a shell. */
const JOINERS = /^(ssh|rsh|pdsh|clush|pssh|parallel|ansible|watch|eval|pwsh|powershell|cmd)(\.exe)?$/i;
const LONG_OPTIONS = '--(eval|exec|execute|expression|command|session-command|print|source)';
const SCRIPT_OPTION = new RegExp(`^(-[a-z]{0,3}[cer][a-z]{0,2}|${LONG_OPTIONS})$`, 'i');
const SCRIPT_IN_OPTION = new RegExp(`^(-[cer].|${LONG_OPTIONS}=)`, 'i');
/** In awk and sed the script is an operand, and the word after one of these is the option's value. */
const VALUE_OPTION = /^-[Fvil]$/;

/** The positions in a command at which a program would read an argument as code. */
export function scriptsIn(command: readonly string[]): Set<number> {
  const scripts = new Set<number>();
  let [isJoined, isInterpreted, isFilter, awaitsScript] = [false, false, false, false];
  for (const [index, word] of command.entries()) {
    if (isJoined || awaitsScript || (isInterpreted && SCRIPT_IN_OPTION.test(word))) scripts.add(index);
    const program = path.basename(word);
    // The word after a script is its $0, which is commonly "sh" and starts nothing.
    const isProgram: boolean = !isInterpreted && INTERPRETERS.test(program);
    const isOption: boolean = /^[-+]/.test(word) || (isFilter && VALUE_OPTION.test(command[index - 1]!));
    awaitsScript = isProgram || (isInterpreted && SCRIPT_OPTION.test(word)) || (awaitsScript && isOption);
    isFilter ||= isProgram && /(awk|sed)$/.test(program);
    // A database's shell takes its script after the database's name.
    isJoined ||= JOINERS.test(program) || program === 'sqlite3';
    isInterpreted ||= isProgram;
  }
  return scripts;
}
