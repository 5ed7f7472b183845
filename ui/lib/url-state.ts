import { computed, reactive, watch, type ComputedRef, type WritableComputedRef } from 'vue';
import { useRoute, useRouter } from 'vue-router';

/** A choice that lives in the URL, so that the view can be shared. Changing it returns a list to its first page. */
export function useParameter<T extends string = string>(
  name: string,
  fallback: NoInfer<T> = '' as T,
): WritableComputedRef<T> {
  const route = useRoute();
  const router = useRouter();
  return computed({
    get: () => (typeof route.query[name] === 'string' ? (route.query[name] as T) : fallback),
    set: (value) =>
      void router.replace({
        query: { ...route.query, after: undefined, [name]: value === fallback ? undefined : value },
      }),
  });
}

/** A form whose values live in the URL once submitted. `applied` is what the URL says; `fields` is what is typed. */
export function useForm<Name extends string>(
  defaults: Record<Name, string>,
): {
  fields: Record<Name, string>;
  applied: ComputedRef<Record<Name, string>>;
  submit(): void;
} {
  const route = useRoute();
  const router = useRouter();
  const applied = computed(() => {
    const given = Object.entries(route.query).filter(([name, value]) => name in defaults && typeof value === 'string');
    return { ...defaults, ...Object.fromEntries(given) };
  });
  const fields = reactive({ ...applied.value }) as Record<Name, string>;
  watch(applied, (values) => Object.assign(fields, values));
  const changed = (): [string, string][] =>
    Object.entries<string>(fields).filter(([name, value]) => value !== defaults[name as Name]);
  return { fields, applied, submit: () => void router.push({ query: Object.fromEntries(changed()) }) };
}
