import { setFlagsFromString } from 'node:v8';
import { familySync, GLIBC } from 'detect-libc';
import koffi from 'koffi';

const M_MMAP_THRESHOLD = -3;
const LARGE_BYTES = 128 * 1024;
const TRIM_EVERY_MS = 5000;

/** Left to itself, glibc keeps the pages of freed buffers, so the process stays as large as its largest burst made it. */
function returnFreedPages(): void {
  const libc = koffi.load('libc.so.6');
  libc.func('int mallopt(int, int)')(M_MMAP_THRESHOLD, LARGE_BYTES);
  setInterval(libc.func('int malloc_trim(size_t)'), TRIM_EVERY_MS, 0).unref();
}

/** These hold for every thread, and for no child process. */
export function tuneMemory(): void {
  // Left to itself, V8 lets a heap grow by 10% between full collections while batches arrive, which takes a third of
  // the CPU, and by 300% while small requests do, which takes most of the memory.
  setFlagsFromString('--heap-growing-percent=50');
  // Few young objects survive, and waking four helper threads for them costs more than it saves.
  setFlagsFromString('--no-parallel-scavenge');
  if (familySync() === GLIBC) returnFreedPages();
}
