import { ref, watchEffect, type Ref } from 'vue';

export function useWidth(element: Readonly<Ref<HTMLElement | null>>): Ref<number> {
  const width = ref(0);
  watchEffect((onCleanup) => {
    if (!element.value) return;
    const observer = new ResizeObserver(([entry]) => (width.value = Math.floor(entry!.contentRect.width)));
    observer.observe(element.value);
    onCleanup(() => observer.disconnect());
  });
  return width;
}
