/** The CPU time of this process so far, in all its threads. */
export function cpuSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

export function cpuSecondsOf(work: () => void): number {
  const began = cpuSeconds();
  work();
  return cpuSeconds() - began;
}
