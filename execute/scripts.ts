import path from 'node:path';

/** These take a script as their first operand, or after an option such as -c. */
const INTERPRETERS =
  /^((ba|da|z|k|a|c|tc)?sh|fish|su|runuser|flock|python[\d.]*|perl|ruby|node|php|lua[\d.]*|[gmn]?awk|sed|psql|mysql|mariadb|sqlite3|mongosh|osascript)$/;
/** These join their arguments, and hand them to a shell. */
const JOINERS = /^(ssh|rsh|pdsh|clush|pssh|parallel|ansible|watch|eval|pwsh|powershell|cmd)(\.exe)?$/i;
const SCRIPT_OPTION = /^(-[a-z]{0,3}[cer][a-z]{0,2}|--(eval|exec|execute|expression|command|session-command|print))$/i;
const SCRIPT_IN_OPTION = /^(-[cer].|--(eval|exec|execute|expression|command|session-command|print)=)/i;

/** The positions in a command at which a program would read an argument as code. */
export function scriptsIn(command: readonly string[]): Set<number> {
  const scripts = new Set<number>();
  let [isJoined, isInterpreted, awaitsScript] = [false, false, false];
  for (const [index, word] of command.entries()) {
    if (isJoined || awaitsScript || (isInterpreted && SCRIPT_IN_OPTION.test(word))) scripts.add(index);
    const program = path.basename(word);
    // The word after a script is its $0, which is commonly "sh" and starts nothing.
    const isProgram: boolean = !isInterpreted && INTERPRETERS.test(program);
    awaitsScript = isProgram || (isInterpreted && SCRIPT_OPTION.test(word)) || (awaitsScript && /^[-+]/.test(word));
    // A database's shell takes its script after the database's name.
    isJoined ||= JOINERS.test(program) || program === 'sqlite3';
    isInterpreted ||= isProgram;
  }
  return scripts;
}
