import { setFlagsFromString } from 'node:v8';
import { familySync, GLIBC } from 'detect-libc';
import koffi from 'koffi';

const M_MMAP_THRESHOLD = -3;

/** These hold for every thread, and for no child process. */
export function tuneMemory(): void {
  // Left to itself, V8 lets a heap grow by 10% between full collections while batches arrive, which takes a third of
  // the CPU, and by 300% while small requests do, which takes most of the memory.
  setFlagsFromString('--heap-growing-percent=50');
  // Few young objects survive, and waking four helper threads for them costs more than it saves.
  setFlagsFromString('--no-parallel-scavenge');
  // Unless the threshold is set, glibc raises it to the largest buffer freed so far, and then keeps such buffers' pages.
  if (familySync() === GLIBC) koffi.load('libc.so.6').func('int mallopt(int, int)')(M_MMAP_THRESHOLD, 128 * 1024);
}
