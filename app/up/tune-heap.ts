import { setFlagsFromString } from 'node:v8';

/** These hold for every thread. */
export function tuneHeap(): void {
  // Left to itself, V8 lets a heap grow by 10% between full collections while batches arrive, which takes a third of
  // the CPU, and by 300% while small requests do, which takes most of the memory.
  setFlagsFromString('--heap-growing-percent=50');
  // Few young objects survive, and waking four helper threads for them costs more than it saves.
  setFlagsFromString('--no-parallel-scavenge');
}
